if(NOT TARGET mpifort)
  return()
endif()

# Each program is built as users build theirs, and with the C that the tests call.
add_library(fortran_c_side OBJECT c_side.c)
target_include_directories(fortran_c_side PRIVATE ${TESTS_DIR})
target_link_libraries(fortran_c_side PRIVATE mpi)

file(GLOB programs CONFIGURE_DEPENDS *.f *.f90)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM stem)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  add_custom_command(OUTPUT ${program}
    DEPENDS ${source} mpifort fortran_c_side $<TARGET_OBJECTS:fortran_c_side>
    COMMAND ${PROJECT_BINARY_DIR}/bin/mpifort -O1 -g ${source} $<TARGET_OBJECTS:fortran_c_side>
            -o ${program})
  add_custom_target(fortran_${stem} ALL DEPENDS ${program})
  hawser_test(fortran.${stem} COMMAND ${MPIEXEC} -n 3 ${program})
endforeach()
hawser_script_tests(fortran)
