# How all of our own code is compiled.
add_library(velours_options INTERFACE)
target_include_directories(velours_options INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(velours_options INTERFACE fmt::fmt Threads::Threads)
target_compile_definitions(velours_options INTERFACE VELOURS_VERSION="${PROJECT_VERSION}")
# Without contraction, masks and boxes come out the same on every processor.
target_compile_options(velours_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion;-ffp-contract=off>"
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)

# velours_find_headers(TARGET HEADER): a header-only library that need not be installed as a package.
function(velours_find_headers target header)
  string(MAKE_C_IDENTIFIER ${header}_FOLDER folder)
  find_path(${folder} ${header} REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${folder}})
endfunction()

# velours_part(FOLDER LIBRARY...): the sources in FOLDER as a part of the library.
# Only that part sees the libraries' headers.
function(velours_part path)
  cmake_path(GET path FILENAME folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path}/*.cpp)
  add_library(velours_${folder} OBJECT ${sources})
  # The libraries come first, since fmt's folder may hold the headers of another LibTorch.
  target_link_libraries(velours_${folder} PRIVATE ${ARGN} velours_options)
  set_property(GLOBAL APPEND PROPERTY VELOURS_PARTS velours_${folder})
endfunction()

# velours_embed(TARGET NAME FOLDER): gives that target a header NAME.hpp, in which the array NAME holds the name and the
# text of each file in FOLDER.
function(velours_embed target name folder)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*)
  foreach(file IN LISTS files)
    file(READ ${file} text)
    cmake_path(GET file FILENAME file_name)
    string(APPEND pairs "{\"${file_name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.hpp @ONLY
    CONTENT "#pragma once\n#include <utility>\nconstexpr std::pair<const char*, const char*> @name@[] = {\n@pairs@};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
