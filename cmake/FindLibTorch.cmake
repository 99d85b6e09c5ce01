# Finds LibTorch under CMAKE_PREFIX_PATH: a conda prefix, an unpacked archive, pip's torch folder, or the
# torch.utils.cmake_prefix_path inside that. Torch's own package file is passed over, as it demands a CUDA compiler
# whenever LibTorch was built with one.
find_path(LibTorch_INCLUDE_DIR torch/csrc/jit/api/module.h PATH_SUFFIXES ../../include)
find_library(LibTorch_CPU_LIBRARY torch_cpu PATH_SUFFIXES ../../lib)
find_library(LibTorch_C10_LIBRARY c10 PATH_SUFFIXES ../../lib)

foreach(header torch/headeronly/version.h torch/csrc/api/include/torch/version.h)
  if(NOT LibTorch_VERSION AND EXISTS ${LibTorch_INCLUDE_DIR}/${header})
    file(STRINGS ${LibTorch_INCLUDE_DIR}/${header} defines REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
    string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
    list(JOIN numbers "." LibTorch_VERSION)
  endif()
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU_LIBRARY LibTorch_C10_LIBRARY LibTorch_INCLUDE_DIR
  VERSION_VAR LibTorch_VERSION)

if(LibTorch_FOUND AND NOT TARGET LibTorch::LibTorch)
  add_library(LibTorch::LibTorch INTERFACE IMPORTED)
  target_include_directories(LibTorch::LibTorch INTERFACE ${LibTorch_INCLUDE_DIR})
  target_link_libraries(LibTorch::LibTorch INTERFACE ${LibTorch_CPU_LIBRARY} ${LibTorch_C10_LIBRARY})
endif()
