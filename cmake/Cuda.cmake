# The part src/device/cuda: the kernels wherever there is a CUDA compiler, and otherwise a stand-in that says so.
include(CheckLanguage)
if(NOT DEFINED VELOURS_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(has_nvcc ON)
endif()
option(VELOURS_CUDA "Build the GPU path" ${has_nvcc})

if(NOT VELOURS_CUDA)
  velours_part(src/device/cuda)
  set_target_properties(velours_cuda PROPERTIES SOURCES src/device/cuda/absent.cpp)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Code for 8.6 also runs on 8.7 and 8.9. Newer GPUs compile the PTX of 9.0.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90)
endif()
if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # such as Debian 12's, which does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
endif()
find_package(CUDAToolkit 12 REQUIRED)

# The static runtime looks for a driver only when it is called, so the library starts on machines without one.
velours_part(src/device/cuda LibTorch::LibTorch CUDA::cudart_static ${CMAKE_DL_LIBS})
set_source_files_properties(src/device/cuda/absent.cpp PROPERTIES HEADER_FILE_ONLY ON)
target_sources(velours_cuda PRIVATE src/device/cuda/runtime.cu)
set_target_properties(velours_cuda PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_VISIBILITY_PRESET hidden)
target_compile_options(velours_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
