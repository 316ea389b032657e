# TSan has nothing to see here.
if(HAWSER_SANITIZE STREQUAL thread)
  return()
endif()

set(targets pmi_client pmi_server stream packets settings environment mpiexec)
set(sources harness.c libfuzzer.c pmi.c stream.c packets.c settings.c environment.c mpiexec.c)
foreach(stem config_file hosts levels lines options placement words)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/tools/mpiexec/${stem}.c)
endforeach()

# The product's objects are linked in, so that the harness can stand in for some of their calls.
hawser_test_program(fuzz "${sources};$<TARGET_OBJECTS:gasnet>" hawser_objects)
add_dependencies(fuzz gasnet shmem_headers)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tools
                           $<TARGET_PROPERTY:gasnet,INCLUDE_DIRECTORIES>)
target_compile_options(fuzz PRIVATE -Wno-missing-prototypes)
foreach(call hw_fatal hw_warn gasnett_fatalerror_ _Exit fopen fclose hw_lock_contend
             hw_stream_signal hw_ofi_open_link hw_rdma_expose hw_rdma_pins hw_rdma_start
             hw_helper_start)
  target_link_options(fuzz PRIVATE LINKER:--wrap=${call})
endforeach()

if(HAWSER_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz PRIVATE replay.c)
  foreach(target IN LISTS targets)
    hawser_test(fuzz.${target} COMMAND fuzz ${target})
  endforeach()
endif()
