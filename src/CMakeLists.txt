# Everything below the faces is one library, so a process has one progress engine.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS
     base/*.c data/*.c boot/*.c transport/*.c core/*.c coll/*.c report/*.c)
add_library(hawser SHARED ${runtime_sources})
target_include_directories(hawser PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hawser PUBLIC Threads::Threads)
# Only its headers: the library is loaded when a job spans nodes.
pkg_check_modules(libfabric REQUIRED libfabric>=1.11)
target_include_directories(hawser SYSTEM PUBLIC ${libfabric_INCLUDE_DIRS})
include(transport/ofi/StandIns.cmake)
# Thread-local state is read on the fast path, and is small enough for the loader's static block.
target_compile_options(hawser PUBLIC -ftls-model=initial-exec)
# Reduce kernels are vectorised by pragma. A fused multiply would round some elements differently.
set_source_files_properties(data/reduce.c PROPERTIES
                            COMPILE_OPTIONS "-fopenmp-simd;-ffp-contract=off;-falign-loops=32")
# The crash handler unwinds without loading a library, and stays in place after dlclose.
target_link_options(hawser PRIVATE -static-libgcc LINKER:-z,nodelete)
# base/divert.c reads this kind of hash table.
target_link_options(hawser INTERFACE LINKER:--hash-style=gnu)
hawser_export(hawser hw_*)
# PMIx is loaded only under a launcher that speaks it, so only its headers are used here.
pkg_check_modules(pmix REQUIRED pmix)
target_include_directories(hawser SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
set(page ${CMAKE_CURRENT_SOURCE_DIR}/report/page.html)
set_source_files_properties(report/document.c PROPERTIES
                            COMPILE_DEFINITIONS HAWSER_REPORT_PAGE="${page}" OBJECT_DEPENDS ${page})
# A face has up to 1,800 short functions for the report, which would be slow to build in full.
set(observer_options -O1 -g0 -fno-sanitize=all)

add_subdirectory(mpi)
add_subdirectory(shmem)
add_subdirectory(gasnet)
