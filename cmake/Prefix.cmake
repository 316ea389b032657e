# The build tree is laid out as an installation (bin/, lib/, include/), and everything finds its
# neighbours by relative paths. So the tests run what users get, and an installation can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(HAWSER_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/*.h)
foreach(header IN LISTS public_headers)
  configure_file(${PROJECT_SOURCE_DIR}/include/${header} ${HAWSER_INCLUDE_DIR}/${header} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${HAWSER_INCLUDE_DIR})
install(DIRECTORY ${HAWSER_INCLUDE_DIR}/ DESTINATION include)

# Gives a file in bin/ or lib/ further names.
function(hawser_alias folder original)
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK ${original} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
  endforeach()
endfunction()

# Makes a shared library export only the names that match the given patterns, and installs it.
function(hawser_export library)
  list(JOIN ARGN "; " patterns)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${library}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${patterns}; local: *; };\n")
  target_link_options(${library} PRIVATE LINKER:--version-script=${script}
                      LINKER:-Bsymbolic-functions)
  # Otherwise CMake ends the path in an empty entry, which means the working folder.
  set_target_properties(${library} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${library} LIBRARY DESTINATION lib)
endfunction()
