# The part src/device/cuda: the kernels wherever there is a CUDA compiler, and otherwise a stand-in that says so.
if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  if(DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER $ENV{CUDAHOSTCXX})
  endif()
endif()

# An nvcc before 12 lacks C++20, and any may refuse the C++ compiler. Neither must stop a build for the CPU.
function(velours_try_nvcc is_usable nvcc)
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_probe)
  file(WRITE ${probe}.cu "#include <string>\n__global__ void kernel() {}\n")
  execute_process(COMMAND ${nvcc} -std=c++20 -ccbin ${CMAKE_CUDA_HOST_COMPILER} -c ${probe}.cu -o ${probe}.o
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE reason)
  if(failed)
    message(WARNING "${nvcc} is passed over, since it cannot compile C++20 with ${CMAKE_CUDA_HOST_COMPILER}:\n${reason}")
    set(${is_usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX} AND (VELOURS_CUDA OR NOT DEFINED VELOURS_CUDA))
  find_program(VELOURS_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda PATH_SUFFIXES bin
    VALIDATOR velours_try_nvcc)
  if(VELOURS_NVCC)
    set(CMAKE_CUDA_COMPILER ${VELOURS_NVCC})
  endif()
endif()
if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
  set(has_nvcc ON)
endif()
option(VELOURS_CUDA "Build the GPU path" ${has_nvcc})

if(NOT VELOURS_CUDA)
  message(STATUS "Velours is built without the GPU path, which takes nvcc 12 or later")
  velours_part(src/device/cuda LibTorch::LibTorch ${CMAKE_DL_LIBS})
  set_target_properties(velours_cuda PROPERTIES SOURCES "src/device/cuda/absent.cpp;src/device/cuda/driver.cpp")
  return()
endif()

if(CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  set(chooses_architectures ON)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # such as Debian 12's, which does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
endif()
find_package(CUDAToolkit 12 REQUIRED)

if(NOT chooses_architectures)
  # Code for 8.6 also runs on 8.9. Other cards from 9.0 on compile its PTX when they first run it.
  set(architectures 75-real 80-real 86-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  unset(CMAKE_CUDA_ARCHITECTURES CACHE)  # CMake's own default, which the next run would take for the user's choice
endif()

# The static runtime looks for a driver only when it is called, so the library starts on machines without one.
velours_part(src/device/cuda LibTorch::LibTorch CUDA::cudart_static ${CMAKE_DL_LIBS})
set_source_files_properties(src/device/cuda/absent.cpp PROPERTIES HEADER_FILE_ONLY ON)
target_sources(velours_cuda PRIVATE src/device/cuda/runtime.cu)
set_target_properties(velours_cuda PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_VISIBILITY_PRESET hidden)
target_compile_options(velours_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo --threads=0>)
