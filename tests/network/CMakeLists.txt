add_library(strict_fabric MODULE strict/fabric.c)
target_include_directories(strict_fabric PRIVATE ${TESTS_DIR} ${PROJECT_SOURCE_DIR}/src)
pkg_check_modules(libfabric REQUIRED IMPORTED_TARGET libfabric)
target_link_libraries(strict_fabric PRIVATE -Wl,--no-as-needed PkgConfig::libfabric)
target_link_options(strict_fabric PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/strict/exports)
set_target_properties(strict_fabric PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The scripts run these, each in several settings.
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM stem)
  hawser_test_program(network_${stem} ${source} hawser)
  add_dependencies(network_${stem} strict_fabric)
endforeach()
hawser_script_tests(network)
