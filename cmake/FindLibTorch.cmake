# Finds LibTorch under CMAKE_PREFIX_PATH: a conda prefix, an unpacked archive, pip's torch folder, or the
# torch.utils.cmake_prefix_path inside that. Torch's own package file is passed over, as it demands a CUDA compiler
# whenever LibTorch was built with one.
if(SKBUILD)  # a wheel is for the torch of the Python that builds it
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT torch_folder)
    message(FATAL_ERROR "This Python has no torch; install it first, or build without --no-build-isolation")
  endif()
  # conda's torch links to a LibTorch in the prefix.
  file(REAL_PATH ${torch_folder}/lib/libtorch_cpu.so library)
  cmake_path(GET library PARENT_PATH libraries)
  cmake_path(GET libraries PARENT_PATH prefix)
  set(from_python PATHS ${prefix}/include ${libraries} NO_DEFAULT_PATH)
endif()

find_path(LibTorch_INCLUDE_DIR torch/csrc/jit/api/module.h ${from_python} PATH_SUFFIXES ../../include)
find_library(LibTorch_CPU_LIBRARY torch_cpu ${from_python} PATH_SUFFIXES ../../lib)
find_library(LibTorch_C10_LIBRARY c10 ${from_python} PATH_SUFFIXES ../../lib)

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
  # pip's torch brings its own fmt headers, which hide the system's and have no library.
  target_compile_definitions(LibTorch::LibTorch INTERFACE FMT_HEADER_ONLY)
  # LibTorch is a release build, and some of its classes have other members without this.
  target_compile_definitions(LibTorch::LibTorch INTERFACE NDEBUG)
  target_link_libraries(LibTorch::LibTorch INTERFACE ${LibTorch_CPU_LIBRARY} ${LibTorch_C10_LIBRARY})
endif()
