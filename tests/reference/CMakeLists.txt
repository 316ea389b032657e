# The programs themselves are not Hawser's (see `run`), so this only keeps their support compiling.
add_library(reference_support OBJECT diagnostic_main.c)
target_include_directories(reference_support PRIVATE include)
target_compile_definitions(reference_support PRIVATE GASNET_PAR GASNET_DEBUG)
target_link_libraries(reference_support PRIVATE gasnet)
