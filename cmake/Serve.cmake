# `velours serve` is part of the command wherever cpp-httplib's single header is found. Only that header is used, so the
# command links no TLS or compression library.
function(velours_is_fit_httplib result folder)
  # A distribution's header may be split from its code, and earlier releases have known holes in their size limits.
  file(STRINGS ${folder}/httplib.h signs REGEX "define CPPHTTPLIB_VERSION |^inline bool Server::listen_after_bind")
  if(NOT signs MATCHES "VERSION \"([0-9.]+)\".*listen_after_bind" OR CMAKE_MATCH_1 VERSION_LESS 0.40)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(VELOURS_HTTPLIB_HEADERS httplib.h VALIDATOR velours_is_fit_httplib)
if(VELOURS_HTTPLIB_HEADERS)
  set(httplib_found ON)
endif()
option(VELOURS_SERVE "Serve the line's page through cpp-httplib" ${httplib_found})

if(NOT VELOURS_SERVE)
  target_sources(velours_cli PRIVATE src/serve/absent.cpp)
elseif(VELOURS_HTTPLIB_HEADERS)
  file(GLOB serve_sources CONFIGURE_DEPENDS src/serve/*.cpp)
  list(FILTER serve_sources EXCLUDE REGEX absent.cpp$)
  target_sources(velours_cli PRIVATE ${serve_sources})
  target_include_directories(velours_cli SYSTEM PRIVATE ${VELOURS_HTTPLIB_HEADERS})
  target_compile_definitions(velours_cli PRIVATE CPPHTTPLIB_LISTEN_BACKLOG=128)  # its own 5 would stall a roomful of pages
  velours_embed(velours_cli embedded_page src/serve/page)
else()
  message(FATAL_ERROR "VELOURS_SERVE needs the single header of cpp-httplib 0.40 or later")
endif()
