# A program of its own, so that no rank loads libdw and a corrupt heap cannot stop a backtrace.
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
add_executable(backtrace main.c)
set_target_properties(backtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hawser)
target_link_libraries(backtrace PRIVATE PkgConfig::libdw)
install(TARGETS backtrace DESTINATION lib/hawser)
add_dependencies(hawser backtrace)
