# Settings for `cmake -C`, with which `./dev demo` builds soonest: no optimisation, each part as one translation unit,
# and no optional part but the line's page.
set(CMAKE_BUILD_TYPE None CACHE STRING "")
set(CMAKE_CXX_FLAGS -w CACHE STRING "")  # one file's names would seem to shadow another's
set(CMAKE_UNITY_BUILD ON CACHE BOOL "")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "")
foreach(part CUDA MAIL MQTT ONNX URLS VIDEO WEBHOOKS)
  set(VELOURS_${part} OFF CACHE BOOL "")
endforeach()
