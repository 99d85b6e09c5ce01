velours_find_headers(doctest::doctest doctest/doctest.h)

set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)

add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/capi)
target_link_libraries(test_options INTERFACE velours_options doctest::doctest nlohmann_json::nlohmann_json)
# Tests spend their time in the library, and compile much sooner unoptimised.
target_compile_options(test_options INTERFACE -O0)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PRIVATE test_options)

# velours_test_program(FOLDER LIBRARY...): FOLDER/*_test.cpp as one program.
function(velours_test_program folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main test_options ${ARGN})
endfunction()

# velours_tests(FOLDER LIBRARY...): that program as one test.
function(velours_tests folder)
  velours_test_program(${folder} ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

function(sanitize target)
  target_compile_options(${target} PRIVATE ${sanitizers} -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(${target} PRIVATE ${sanitizers})
endfunction()

# velours_sanitized_part(PATH): a copy of a folder's sources, under AddressSanitizer and UndefinedBehaviorSanitizer.
function(velours_sanitized_part path)
  cmake_path(GET path FILENAME folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path}/*.cpp)
  add_library(sanitized_${folder} OBJECT ${sources})
  target_link_libraries(sanitized_${folder} PRIVATE test_options)
  sanitize(sanitized_${folder})
  # clang-tidy would check a file once for each time that it is compiled.
  set_target_properties(sanitized_${folder} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# velours_sanitized_tests(PATH LIBRARY...): a folder's tests with such a copy.
function(velours_sanitized_tests path)
  cmake_path(GET path FILENAME folder)
  velours_sanitized_part(${path})
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests_sanitized ${tests})
  target_link_libraries(${folder}_tests_sanitized PRIVATE sanitized_${folder} test_main test_options ${ARGN})
  sanitize(${folder}_tests_sanitized)
  add_test(NAME ${folder}_sanitized COMMAND ${folder}_tests_sanitized)
  if(TARGET ${folder}_tests)
    set_target_properties(${folder}_tests_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

# velours_probe(FOLDER LIBRARY...): the program through which pytest holds FOLDER against its oracle.
function(velours_probe folder)
  add_executable(${folder}_probe ${folder}/${folder}_probe.cpp)
  target_link_libraries(${folder}_probe PRIVATE test_options ${ARGN})
endfunction()

velours_tests(mask velours_mask)
velours_sanitized_tests(src/mask)
velours_tests(conv velours_conv)
# No built-in step or data type is linked, so the engine cannot come to depend on one.
velours_sanitized_part(src/base)
velours_sanitized_tests(src/engine sanitized_base)
velours_probe(mask velours_mask)
velours_tests(steps velours)
velours_tests(statistics velours_statistics velours_label_files velours_belt velours_base velours_mask)

add_library(emulated_gpu OBJECT gpu/emulated_gpu.cpp)
target_include_directories(emulated_gpu PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(emulated_gpu PRIVATE velours_options)
velours_tests(model LibTorch::LibTorch ${parts})
velours_tests(gpu emulated_gpu LibTorch::LibTorch ${parts})
set(demo ${PROJECT_SOURCE_DIR}/examples/paper_belt)
set(scenes ${CMAKE_CURRENT_BINARY_DIR}/scenes)
target_compile_definitions(gpu_tests PRIVATE VELOURS_DEMO_MODELS="${demo}/models" VELOURS_SCENES="${scenes}")
add_test(NAME gpu_scenes COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/gpu/draw_frames.py ${scenes})
set_tests_properties(gpu_scenes PROPERTIES FIXTURES_SETUP scenes ENVIRONMENT PYTHONPATH=${demo})
set_tests_properties(gpu PROPERTIES FIXTURES_REQUIRED scenes)
add_executable(gpu_job ${PROJECT_SOURCE_DIR}/benchmarks/gpu_job.cpp)
target_link_libraries(gpu_job PRIVATE test_options emulated_gpu ${parts})
add_custom_target(gpu_programs DEPENDS velours gpu_tests gpu_job)

if(NOT VELOURS_ENGINE_ONLY)
  velours_sanitized_tests(src/ops/conv)
  # That copy runs every instruction set in emulation, whichever the processor has.
  velours_find_headers(simde::simde simde/x86/avx512.h)
  target_link_libraries(sanitized_conv PRIVATE simde::simde)
  target_compile_options(sanitized_conv PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/conv/emulation.hpp -Wno-psabi)

  # The simulations take minutes, so their two halves run side by side.
  velours_test_program(accuracy ${parts})
  add_test(NAME accuracy_of_labels COMMAND accuracy_tests --source-file-exclude=*_belt_test.cpp)
  add_test(NAME accuracy_of_photos COMMAND accuracy_tests --source-file=*_belt_test.cpp)
  # The simulated models are in the tests. A source's own option comes after the -O0 of test_options.
  get_target_property(simulations accuracy_tests SOURCES)
  set_source_files_properties(${simulations} PROPERTIES COMPILE_OPTIONS -O2)
  velours_tests(config velours)
  velours_tests(photo velours_photo velours_base)
  velours_probe(photo velours_photo velours_base)
  velours_tests(job velours SQLite3::SQLite3)
  add_library(network_disk MODULE job/network_disk.cpp)
  add_library(moved_clock MODULE support/moved_clock.cpp)
  if(VELOURS_VIDEO)
    add_library(counted_packets MODULE plant/counted_packets.cpp)
    target_link_libraries(counted_packets PRIVATE PkgConfig::ffmpeg)
  endif()
  velours_probe(model velours)
  add_executable(cpu_work ${PROJECT_SOURCE_DIR}/benchmarks/cpu_work.cpp)
  target_link_libraries(cpu_work PRIVATE velours velours_options nlohmann_json::nlohmann_json)

  # The library with an emulated GPU, which pytest loads in place of the real one.
  set(without_cuda ${parts})
  list(REMOVE_ITEM without_cuda velours_cuda)
  add_library(velours_emulated SHARED gpu/emulated_cuda.cpp ${PROJECT_SOURCE_DIR}/src/device/cuda/device_photo.cpp)
  target_link_libraries(velours_emulated PRIVATE emulated_gpu test_options ${without_cuda})
  target_link_options(velours_emulated PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/capi/exports.map)
  set_target_properties(velours_emulated PROPERTIES
    OUTPUT_NAME velours SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
  file(CREATE_LINK ../lib/libvelours_video.so ${PROJECT_BINARY_DIR}/emulated/libvelours_video.so SYMBOLIC)

  list(REMOVE_ITEM parts velours_capi velours_base velours_engine velours_mask)
  velours_sanitized_tests(capi sanitized_base sanitized_engine sanitized_mask ${parts})

  add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)
  target_compile_options(frames PRIVATE -Wall -Wextra -Wpedantic)

  add_subdirectory(fuzz)
endif()
