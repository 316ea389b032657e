foreach(stem values threads)
  hawser_test_program(gasnet_tools_${stem} ${stem}.c gasnet PkgConfig::cmocka)
  hawser_test(gasnet_tools.${stem} COMMAND gasnet_tools_${stem})
endforeach()
hawser_test_program(gasnet_tools_scenes scenes.c gasnet)
# It calls a function that the library does not export.
hawser_test_program(gasnet_tools_logs "logs.c;$<TARGET_OBJECTS:gasnet>" gasnet)
hawser_script_tests(gasnet_tools)
