option(VELOURS_LIBFUZZER "Link fuzz_parsers with libFuzzer, as tests/fuzz/run does" OFF)

add_executable(fuzz_parsers fuzz_parsers.cpp)
get_property(parts GLOBAL PROPERTY VELOURS_PARTS)
list(REMOVE_ITEM parts velours_capi velours_base velours_engine velours_mask)
target_link_libraries(fuzz_parsers PRIVATE velours_options LibTorch::LibTorch absl::time ${parts})

if(VELOURS_LIBFUZZER)
  target_compile_definitions(fuzz_parsers PRIVATE VELOURS_LIBFUZZER)
  target_link_libraries(fuzz_parsers PRIVATE velours_base velours_engine velours_mask -fsanitize=fuzzer)
  # Clang 22 leaves out the constructors that only a cloned function calls, and the link fails.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/ops/roi_align.cpp TARGET_DIRECTORY velours_ops
    PROPERTIES COMPILE_OPTIONS "-Dtarget_clones(...)=hot")
else()
  target_link_libraries(fuzz_parsers PRIVATE test_options sanitized_base sanitized_engine sanitized_mask)
  sanitize(fuzz_parsers)
  add_test(NAME fuzz_cases COMMAND fuzz_parsers ${CMAKE_CURRENT_SOURCE_DIR}/cases)
endif()
