cmake_minimum_required(VERSION 3.25)
project(velours VERSION 0.1.0 DESCRIPTION "Typed photo pipelines" LANGUAGES CXX)

option(VELOURS_TESTS "Build the tests" OFF)
option(VELOURS_ENGINE_ONLY "Build only core, mask, model and the steps from detection to composition" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Parts)

# The engine needs nothing but LibTorch and header-only libraries.
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(LibTorch 2.11 REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

velours_part(src/core)
velours_part(src/mask)
velours_part(src/model LibTorch::LibTorch OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json)
velours_part(src/data nlohmann_json::nlohmann_json)
velours_part(src/steps nlohmann_json::nlohmann_json)

if(VELOURS_ENGINE_ONLY)
  set_source_files_properties(src/steps/report.cpp src/steps/sort_by_class.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  find_package(OpenCV REQUIRED COMPONENTS core imgproc imgcodecs)
  find_package(JPEG REQUIRED)
  find_package(PNG REQUIRED)
  find_package(TIFF 4.5 REQUIRED)
  find_package(SQLite3 3.35 REQUIRED)
  find_package(yaml-cpp 0.7 REQUIRED)
  find_package(CLI11 2.1 REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
  pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
  if(NOT TARGET yaml-cpp::yaml-cpp)  # its name before 0.8
    add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
  endif()
  if(NOT TARGET SQLite3::SQLite3)  # its name before CMake 4.3
    add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
  endif()

  velours_part(src/config yaml-cpp::yaml-cpp)
  velours_part(src/photo ${OpenCV_LIBS} JPEG::JPEG PNG::PNG TIFF::TIFF PkgConfig::exif)
  velours_part(src/report yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json)
  velours_part(src/job SQLite3::SQLite3 PkgConfig::xxhash nlohmann_json::nlohmann_json)
  velours_part(capi nlohmann_json::nlohmann_json)
  velours_embed(report page_style src/report/page.css)
  target_compile_definitions(velours_steps PRIVATE VELOURS_PICTURE_STEPS)
endif()

get_property(parts GLOBAL PROPERTY VELOURS_PARTS)
add_library(velours SHARED)
add_library(velours::velours ALIAS velours)
set_target_properties(velours PROPERTIES SOVERSION 1 LINK_DEPENDS ${PROJECT_SOURCE_DIR}/capi/exports.map)
target_compile_features(velours INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)  # a C host needs no C++ compiler
target_include_directories(velours PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/capi>")
target_link_libraries(velours PRIVATE ${parts})
target_link_options(velours
  PRIVATE LINKER:--no-undefined LINKER:--as-needed LINKER:--version-script=${PROJECT_SOURCE_DIR}/capi/exports.map
  INTERFACE LINKER:--allow-shlib-undefined)  # a host's linker need not find our dependencies

if(NOT VELOURS_ENGINE_ONLY)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
  add_executable(velours_cli ${cli_sources})
  set_target_properties(velours_cli PROPERTIES OUTPUT_NAME velours)
  target_compile_options(velours_cli PRIVATE -O0)  # it only parses and prints, and CLI11 is slow to optimise
  target_link_libraries(velours_cli PRIVATE velours velours_options CLI11::CLI11)
  include(Packages)
endif()

if(VELOURS_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
endif()
