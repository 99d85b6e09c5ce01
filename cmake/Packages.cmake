# What is installed: the library for C and C++ hosts, or, as the component "python", the inside of a wheel.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# The Python package has a folder for each series of PyTorch that it is built for.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_series ${LibTorch_VERSION})
set(native native/torch-${torch_series})

# `velours demo` finds its example from the command's folder.
set(example ${PROJECT_SOURCE_DIR}/examples/paper_belt)
function(velours_install_demo command_folder)
  cmake_path(SET folder NORMALIZE ${command_folder}/../share/velours/demo)
  install(FILES ${example}/pipeline.yaml DESTINATION ${folder} ${ARGN})
  install(DIRECTORY ${example}/models ${example}/photos DESTINATION ${folder} ${ARGN})
endfunction()

if(SKBUILD)
  # The LibTorch of the build may be in a folder that pip deletes. The package finds the installed one.
  set_target_properties(velours velours_cli ${velours_modules} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS velours velours_cli ${velours_modules}
    RUNTIME DESTINATION velours/${native} COMPONENT python
    LIBRARY DESTINATION velours/${native} COMPONENT python NAMELINK_SKIP)
  velours_install_demo(velours/${native} COMPONENT python)
  return()
endif()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/velours/demo)
foreach(part pipeline.yaml models photos)
  file(CREATE_LINK ${example}/${part} ${PROJECT_BINARY_DIR}/share/velours/demo/${part} SYMBOLIC)
endforeach()

# build/python/velours is the same package as links, so that it works without being installed.
set(package ${PROJECT_BINARY_DIR}/python/velours)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package}/${native})
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libvelours.so.1 ${package}/${native}/libvelours.so.1 SYMBOLIC)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/velours ${package}/${native}/velours SYMBOLIC)
set(sources ${PROJECT_SOURCE_DIR}/bindings/python/velours)
file(GLOB_RECURSE modules RELATIVE ${sources} CONFIGURE_DEPENDS ${sources}/*.py ${sources}/py.typed)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${sources}/${module} ${package}/${module} SYMBOLIC)
endforeach()

# The installed files may move as a whole. Their dependencies are looked for where the build found them.
set_target_properties(velours ${velours_modules} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(velours_cli PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS velours EXPORT velours INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS velours_cli ${velours_modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
velours_install_demo(${CMAKE_INSTALL_BINDIR})
install(DIRECTORY include/velours TYPE INCLUDE)
install(FILES capi/velours.h TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs deploy TYPE DOC)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/velours)
install(EXPORT velours FILE velours-config.cmake NAMESPACE velours:: DESTINATION ${cmake_folder})
write_basic_package_version_file(velours-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/velours-config-version.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/velours.pc.in velours.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/velours.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME velours-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}-libtorch-${LibTorch_VERSION})
  include(CPack)
endif()
