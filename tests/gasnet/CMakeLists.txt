hawser_job_tests(gasnet gasnet)

# These go wrong on purpose, or need watching from outside. The scripts run them.
hawser_test_program(gasnet_scenarios programs/scenarios.c gasnet)
hawser_test_program(gasnet_checked programs/scenarios.c gasnet)
target_compile_definitions(gasnet_checked PRIVATE GASNET_DEBUG)
hawser_test_program(gasnet_faces programs/faces.c gasnet oshmem mpi)
hawser_script_tests(gasnet)
