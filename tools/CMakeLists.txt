add_subdirectory(backtrace)
add_subdirectory(hawser)

# hwloc is loaded only when a job needs it, so only its headers are used here.
pkg_check_modules(hwloc REQUIRED hwloc>=2.4)

# mpiexec takes the few objects that it needs, because loading the library would delay every job.
add_library(hawser_objects STATIC $<TARGET_OBJECTS:hawser>)
set_target_properties(hawser_objects PROPERTIES LINKER_LANGUAGE C)
add_dependencies(hawser_objects hawser)

file(GLOB mpiexec_sources CONFIGURE_DEPENDS mpiexec/*.c)
add_executable(mpiexec ${mpiexec_sources})
target_include_directories(mpiexec PRIVATE . ${PROJECT_SOURCE_DIR}/src ${hwloc_INCLUDE_DIRS})
target_link_libraries(mpiexec PRIVATE hawser_objects)
set_target_properties(mpiexec PROPERTIES INSTALL_RPATH "")
add_dependencies(mpiexec hawser-audit)
install(TARGETS mpiexec DESTINATION bin)
hawser_alias(bin mpiexec mpirun oshrun gasnetrun_smp)

add_library(hawser-audit MODULE audit.c)
target_compile_options(hawser-audit PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(hawser-audit PRIVATE -nostdlib -fno-sanitize=all LINKER:--no-undefined)
install(TARGETS hawser-audit DESTINATION lib)

# `language` ends the variable that chooses another compiler, as in HAWSER_CC.
function(hawser_wrapper name interface language compiler include libraries)
  if(HAWSER_SANITIZE)
    set(extra -fsanitize=${HAWSER_SANITIZE})
  endif()
  # As other implementations do. Programs built with -std=c99 rely on the POSIX names that it shows.
  if(interface STREQUAL OpenSHMEM)
    string(STRIP "${extra} -pthread" extra)
  endif()
  # mpif.h has no interfaces, so gfortran would refuse buffers of two types in one file.
  if(language STREQUAL FC)
    set(extra -fallow-argument-mismatch)
  endif()
  configure_file(wrapper.sh.in ${PROJECT_BINARY_DIR}/bin/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endfunction()

# An OpenSHMEM program may call MPI too, and loads that library only if it does.
set(shmem_libraries "-loshmem -Wl,--push-state,--as-needed -lmpi -Wl,--pop-state")
hawser_wrapper(mpicc MPI CC cc include -lmpi)
hawser_wrapper(mpicxx MPI CXX c++ include -lmpi)
hawser_wrapper(mpicc_abi "MPI with the standard ABI" CC cc include/abi -lmpi_abi)
hawser_wrapper(oshcc OpenSHMEM CC cc include ${shmem_libraries})
hawser_wrapper(oshc++ OpenSHMEM CXX c++ include ${shmem_libraries})
hawser_alias(bin mpicxx mpic++)
hawser_alias(bin oshc++ oshcxx)
if(TARGET mpifort)
  cmake_path(GET HAWSER_GFORTRAN FILENAME gfortran)
  hawser_wrapper(mpifort MPI FC ${gfortran} include "-lmpifort -lmpi")
  hawser_alias(bin mpifort mpif90 mpif77)
endif()
