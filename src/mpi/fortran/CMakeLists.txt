# libmpifort, mpif.h and the modules. gfortran compiles one file, which shares no flag with C, so a
# plain command does it.
set(here ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB templates CONFIGURE_DEPENDS *.in)

add_custom_command(OUTPUT ${HAWSER_INCLUDE_DIR}/mpif.h ${here}/modules.f90
  DEPENDS ${description} ${templates} ${api}/fortran.py ${api}/fortran_modules.py
  COMMAND Python3::Interpreter -B ${api}/fortran_modules.py ${HAWSER_INCLUDE_DIR}/mpif.h modules.f90)
add_custom_command(OUTPUT ${here}/modules.o DEPENDS ${here}/modules.f90
  COMMAND ${HAWSER_GFORTRAN} -O1 -fPIC -J ${HAWSER_INCLUDE_DIR} -c modules.f90)
add_custom_command(OUTPUT ${here}/wrappers.h ${here}/wrappers.c ${here}/names.ld
  DEPENDS mpi ${sources} ${api}/fortran.py ${api}/fortran_wrappers.py
  COMMAND Python3::Interpreter -B ${api}/fortran_wrappers.py ${CMAKE_NM} $<TARGET_FILE:mpi> ${here})
# These only pass arguments on, and more effort would buy nothing.
set_source_files_properties(${here}/wrappers.c PROPERTIES COMPILE_OPTIONS "-O1;-g0")

add_library(mpifort SHARED ${sources} ${here}/wrappers.c ${here}/modules.o)
target_include_directories(mpifort PRIVATE ${here})
target_link_libraries(mpifort PRIVATE mpi hawser ${here}/names.ld ${CMAKE_DL_LIBS})
target_link_options(mpifort PRIVATE LINKER:--no-undefined,-z,nodelete)
set_target_properties(mpifort PROPERTIES SOVERSION 12 LINK_DEPENDS ${here}/names.ld)
hawser_export(mpifort mpi* pmpi* MPI_* PMPI_* MPIR_F08_* __mpi_*)
hawser_alias(lib libmpifort.so.12 libmpichfort.so.12 libmpichfort.so)
