hawser_test_program(hawser_crashes crashes.c hawser)
hawser_script_tests(hawser)
