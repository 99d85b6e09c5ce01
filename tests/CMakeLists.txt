find_package(doctest 2.4.9 REQUIRED)

set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)

add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE .)
target_link_libraries(test_options INTERFACE velours_options doctest::doctest nlohmann_json::nlohmann_json)
# Tests spend their time in the library, and compile much sooner unoptimised.
target_compile_options(test_options INTERFACE -O0)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PRIVATE test_options)

# velours_tests(FOLDER LIBRARY...): FOLDER/*_test.cpp as one program.
function(velours_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main test_options ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

# The same tests with their own copy of src/FOLDER, under AddressSanitizer and UndefinedBehaviorSanitizer.
function(velours_sanitized_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_executable(${folder}_tests_sanitized ${sources})
  target_compile_options(${folder}_tests_sanitized PRIVATE ${sanitizers} -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(${folder}_tests_sanitized PRIVATE ${sanitizers})
  target_link_libraries(${folder}_tests_sanitized PRIVATE test_main test_options)
  set_target_properties(${folder}_tests_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME ${folder}_sanitized COMMAND ${folder}_tests_sanitized)
endfunction()

# velours_probe(FOLDER LIBRARY...): the program through which pytest holds FOLDER against its oracle.
function(velours_probe folder)
  add_executable(${folder}_probe ${folder}/${folder}_probe.cpp)
  target_link_libraries(${folder}_probe PRIVATE test_options ${ARGN})
endfunction()

foreach(folder core mask)
  velours_tests(${folder} velours_${folder})
  velours_sanitized_tests(${folder})
endforeach()
velours_probe(mask velours_mask)
velours_tests(steps velours)

if(NOT VELOURS_ENGINE_ONLY)
  velours_tests(config velours)
  velours_tests(photo velours_photo velours_core)
  velours_probe(photo velours_photo velours_core)
  velours_tests(job velours SQLite3::SQLite3)
  velours_probe(model velours)

  add_executable(custom_step ${PROJECT_SOURCE_DIR}/examples/cpp/custom_step.cpp)
  target_link_libraries(custom_step PRIVATE velours test_options)
endif()
