# A project of its own, built against an installed Velours: cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(velours_examples LANGUAGES C CXX)

if(NOT TARGET velours::velours)
  find_package(velours 0.1 REQUIRED)
endif()

add_executable(frames c/frames.c)
set_target_properties(frames PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(frames PRIVATE velours::velours)

add_executable(custom_step cpp/custom_step.cpp)
target_link_libraries(custom_step PRIVATE velours::velours)
