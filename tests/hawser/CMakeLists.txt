set(check ${MPIEXEC} -n 3 ${PROJECT_BINARY_DIR}/bin/hawser check --threads 3 --rounds 2)
foreach(paths IN LISTS PATHS)
  hawser_test(hawser.check.3.${paths} ENVIRONMENT ${PATHS_${paths}} COMMAND ${check})
endforeach()
# Without regions: another process orders the helper thread's copies, which TSan cannot see.
hawser_test(hawser.check_threads.3 COMMAND ${check} heap locks conditions semaphores lifo atomics
            timers hooks completions messages collectives)

hawser_test_program(hawser_crashes crashes.c hawser)
hawser_script_tests(hawser)
