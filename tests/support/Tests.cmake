set(TESTS_DIR ${PROJECT_SOURCE_DIR}/tests)
set(MPIEXEC ${PROJECT_BINARY_DIR}/bin/mpiexec)

# Each job test runs once per set of paths, so that no acceleration hides a fault in another.
set(PATHS direct general network uneven)
set(PATHS_direct "")
set(PATHS_general HAWSER_RINGS=0 HAWSER_KERNEL_COPY=no HAWSER_MAPPED_REGIONS=no
                  HAWSER_SHARED_COLLECTIVES=no HAWSER_MAPPED_FILES=no)
set(PATHS_network HAWSER_RANKS_PER_NODE=1)
# This set also follows the rules of RDMA hardware, and uses RDMA wherever it can.
set(PATHS_uneven HAWSER_RANKS_PER_NODE=2,1,3 HAWSER_RDMA_THRESHOLD=1K
                 HAWSER_LIBFABRIC=$<TARGET_FILE:strict_fabric>)

# To keep the suite quick, a test crosses the network only twice:
# with the fewest ranks that make two nodes, and with the most that are still few.
function(hawser_paths_for ranks rank_counts result)
  list(SORT rank_counts COMPARE NATURAL)
  foreach(count IN LISTS rank_counts)
    if(count GREATER 1 AND count LESS_EQUAL 8 AND NOT network)
      set(network ${count})
    endif()
    if(count GREATER 2 AND count LESS_EQUAL 8)
      set(uneven ${count})
    endif()
  endforeach()
  set(paths ${PATHS})
  foreach(name network uneven)
    if(NOT ranks EQUAL "${${name}}")
      list(REMOVE_ITEM paths ${name})
    endif()
  endforeach()
  set(${result} ${paths} PARENT_SCOPE)
endfunction()

function(hawser_test_program target source)
  add_executable(${target} ${source})
  target_include_directories(${target} PRIVATE ${TESTS_DIR})
  target_link_libraries(${target} PRIVATE ${ARGN} Threads::Threads m)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Tests with "thread" in their name are the ones that TSan runs.
function(hawser_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 120 SKIP_RETURN_CODE 77 ENVIRONMENT "${test_ENVIRONMENT}")
endfunction()

# Every C file in this folder is a program that runs under mpiexec, with each of the rank counts
# on its "Ranks:" line and each set of paths.
function(hawser_job_tests suite)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    hawser_test_program(${suite}_${stem} ${source} ${ARGN})
    if(HAWSER_SANITIZE STREQUAL thread AND NOT "${suite}.${stem}" MATCHES thread)
      set_target_properties(${suite}_${stem} PROPERTIES EXCLUDE_FROM_ALL ON)
      continue()
    endif()
    add_dependencies(${suite}_${stem} strict_fabric)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} ranks_line REGEX "Ranks:( [0-9]+)+" LIMIT_COUNT 1)
    string(REGEX REPLACE ".*Ranks:" "" ranks_line "${ranks_line}")
    string(REGEX MATCHALL "[0-9]+" rank_counts "${ranks_line}")
    if(NOT rank_counts)
      message(FATAL_ERROR "${source} has no \"Ranks:\" line")
    endif()
    # Sanitized ranks start slowly and take much memory, so they run in no crowds.
    if(HAWSER_SANITIZE AND rank_counts MATCHES "(^|;)[2-9](;|$)")
      list(FILTER rank_counts INCLUDE REGEX "^.$")
    endif()
    foreach(ranks IN LISTS rank_counts)
      hawser_paths_for(${ranks} "${rank_counts}" sets)
      foreach(paths IN LISTS sets)
        hawser_test(${suite}.${stem}.${ranks}.${paths} ENVIRONMENT ${PATHS_${paths}}
                    COMMAND ${MPIEXEC} -n ${ranks} $<TARGET_FILE:${suite}_${stem}>)
      endforeach()
    endforeach()
  endforeach()
endfunction()

# Every test_*.py in this folder is a unittest module. It finds the product under TEST_PREFIX.
function(hawser_script_tests suite)
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM stem)
    string(REPLACE "test_" "" stem ${stem})
    hawser_test(${suite}.${stem} COMMAND ${Python3_EXECUTABLE} -B ${script}
      ENVIRONMENT TEST_PREFIX=${PROJECT_BINARY_DIR} TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}
                  TEST_SANITIZE=${HAWSER_SANITIZE} PYTHONPATH=${TESTS_DIR}/support)
  endforeach()
endfunction()
