hawser_job_tests(shmem oshmem)

# These go wrong on purpose, or need watching from outside. The scripts run them.
hawser_test_program(shmem_scenarios programs/scenarios.c oshmem)
hawser_test_program(shmem_other programs/scenarios.c oshmem)
target_compile_definitions(shmem_other PRIVATE OTHER_EXECUTABLE)
hawser_test_program(shmem_bad_packets programs/bad_packets.c hawser)
hawser_test_program(shmem_faces programs/faces.c mpi oshmem gasnet)
target_compile_definitions(shmem_faces PRIVATE GASNET_SEQ)
hawser_test_program(shmem_kept_pages programs/kept_pages.c mpi oshmem)
hawser_script_tests(shmem)
