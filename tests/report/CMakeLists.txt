# One is bound lazily, and the other at once into sealed pages.
hawser_test_program(report_pattern pattern.c mpi ${CMAKE_DL_LIBS})
target_compile_options(report_pattern PRIVATE -fplt)
hawser_test_program(report_faces faces.c gasnet oshmem mpi)
target_link_options(report_faces PRIVATE LINKER:-z,now)
hawser_test_program(report_repeats repeats.c mpi)
hawser_script_tests(report)
