# Stand-ins for the Intel libraries that this system's libfabric links, if it does: each function
# that it imports from them reports an error. shortcuts.h says when and why they are loaded.
execute_process(COMMAND ${CMAKE_NM} -D --undefined-only ${libfabric_LINK_LIBRARIES}
                OUTPUT_VARIABLE imports ERROR_QUIET)

function(hawser_stand_in name major prefix)
  string(REGEX MATCHALL "${prefix}_[a-z0-9_]+" functions "${imports}")
  if(NOT functions)
    return()
  endif()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  list(JOIN functions "(void) { return 1; }\nint " source)
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "int ${source}(void) { return 1; }\n")
  add_library(${name} SHARED ${stem}.c)
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  if(imports MATCHES "${prefix}_[a-z0-9_]+@([A-Z0-9_.]+)")
    file(CONFIGURE OUTPUT ${stem}.exports CONTENT "${CMAKE_MATCH_1} { global: ${prefix}_*; };\n")
    target_link_options(${name} PRIVATE LINKER:--version-script=${stem}.exports)
  endif()
  set_target_properties(${name} PROPERTIES SUFFIX .so.${major} EXPORT_COMPILE_COMMANDS OFF
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hawser)
  install(TARGETS ${name} LIBRARY DESTINATION lib/hawser)
  add_dependencies(hawser ${name})
endfunction()

hawser_stand_in(psm_infinipath 1 psm)
hawser_stand_in(psm2 2 psm2)
