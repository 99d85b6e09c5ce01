# The target inja, for the pages' templates. Few distributions have its headers, so they are fetched if they are missing.
find_package(inja 3.5 QUIET)  # the first that escapes HTML
if(inja_FOUND)
  add_library(inja ALIAS pantor::inja)
  return()
endif()

include(FetchContent)
FetchContent_Declare(inja
  URL https://github.com/pantor/inja/archive/v3.5.0.tar.gz
  URL_HASH SHA256=a5f0266673c59028eab6ceeddd8b862c70abfeb32fb7a5387c16bf46f3269ab2
  SOURCE_SUBDIR include)  # which has no CMakeLists.txt, so nothing of it is built or installed
FetchContent_MakeAvailable(inja)
add_library(inja INTERFACE IMPORTED)
target_include_directories(inja INTERFACE ${inja_SOURCE_DIR}/include)
