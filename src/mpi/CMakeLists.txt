# One source, compiled against the header of each binary interface.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/mpi/fortran/[^/]*$")
file(GLOB_RECURSE description CONFIGURE_DEPENDS api/*.txt api/*.in api/description.py)
set(api ${CMAKE_CURRENT_SOURCE_DIR}/api)
set_source_files_properties(tool/observed.c PROPERTIES COMPILE_OPTIONS
                            "${observer_options};-O2;-foptimize-sibling-calls")

function(hawser_mpi_library library abi version include_dir)
  set(header ${include_dir}/mpi.h)
  add_custom_command(OUTPUT ${header} DEPENDS ${description} ${api}/header.py
    COMMAND Python3::Interpreter -B ${api}/header.py ${abi} ${header})

  set(observed ${CMAKE_CURRENT_BINARY_DIR}/${library}_observed/observed.inc)
  cmake_path(GET observed PARENT_PATH observed_dir)
  file(MAKE_DIRECTORY ${observed_dir})
  add_custom_command(OUTPUT ${observed} DEPENDS ${description} ${api}/observed.py
    COMMAND Python3::Interpreter -B ${api}/observed.py ${abi} ${observed})

  add_library(${library}_objects OBJECT ${sources} ${header} ${observed})
  target_include_directories(${library}_objects PRIVATE ${include_dir} ${observed_dir})
  target_link_libraries(${library}_objects PRIVATE hawser)
  # An error finds the name of the call on the stack, so each call must keep its frame.
  target_compile_options(${library}_objects PUBLIC -fno-optimize-sibling-calls -DHAWSER_BUILDING)

  set(twins ${CMAKE_CURRENT_BINARY_DIR}/${library}_twins.c)
  set(names ${CMAKE_CURRENT_BINARY_DIR}/${library}_names.ld)
  set(objects $<TARGET_OBJECTS:${library}_objects>)
  add_custom_command(OUTPUT ${twins} ${names} DEPENDS ${objects} ${api}/entries.py
    COMMAND Python3::Interpreter -B ${api}/entries.py ${abi} ${CMAKE_NM} ${twins} ${names} ${objects}
    COMMENT "Completing lib${library}" COMMAND_EXPAND_LISTS)

  add_library(${library} SHARED ${twins})
  target_include_directories(${library} BEFORE PUBLIC ${include_dir})
  target_link_libraries(${library} PRIVATE ${library}_objects hawser ${names} ${CMAKE_DL_LIBS} m)
  target_link_options(${library} PRIVATE LINKER:--no-undefined,-z,nodelete)
  set_target_properties(${library} PROPERTIES SOVERSION ${version})
  hawser_export(${library} MPI_* PMPI_* MPIX_* PMPIX_* MPIR_Dup_fn hw_fortran_*)
endfunction()

hawser_mpi_library(mpi mpich 12 ${HAWSER_INCLUDE_DIR})
hawser_alias(lib libmpi.so.12 libmpich.so.12 libmpich.so)
# Libraries such as PnetCDF name MPICH's C++ library, and use nothing of it.
hawser_alias(lib libmpi.so.12 libmpicxx.so.12 libmpichcxx.so.12)
hawser_mpi_library(mpi_abi standard 1 ${HAWSER_INCLUDE_DIR}/abi)

find_program(HAWSER_GFORTRAN gfortran DOC "The compiler of the Fortran modules; OFF for no Fortran")
if(HAWSER_GFORTRAN AND NOT HAWSER_SANITIZE)
  add_subdirectory(fortran)
endif()
