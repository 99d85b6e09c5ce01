# ONNX models are built in wherever ONNX Runtime's headers are found. Its library is loaded for the first such model.
find_path(VELOURS_ONNX_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(VELOURS_ONNX_HEADERS)
  set(onnx_found ON)
endif()
option(VELOURS_ONNX "Run ONNX models through ONNX Runtime" ${onnx_found})

velours_part(src/models/onnx LibTorch::LibTorch OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(NOT VELOURS_ONNX)
  set_source_files_properties(src/models/onnx/environment.cpp src/models/onnx/runtime.cpp PROPERTIES HEADER_FILE_ONLY ON)
elseif(VELOURS_ONNX_HEADERS)
  target_include_directories(velours_onnx SYSTEM PRIVATE ${VELOURS_ONNX_HEADERS})
  set_source_files_properties(src/models/onnx/absent.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  message(FATAL_ERROR "VELOURS_ONNX needs ONNX Runtime's headers, as in conda-forge's onnxruntime-cpp")
endif()

# These only pass on work that is done elsewhere, and compile sooner so.
foreach(part aoti onnx)
  target_compile_options(velours_${part} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
