# There is one build, and it keeps its assertions and argument checks.
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE HAWSER_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -O2 -g -fno-plt -fno-semantic-interposition
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla)
add_link_options(LINKER:--as-needed)
# Generic tuning clears a structure with a string instruction, which takes 10 ns to start on any
# x86 processor. This uses plain stores, and no newer instruction.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-mtune=skylake)
endif()

if(HAWSER_WERROR)
  add_compile_options(-Werror)
endif()

if(HAWSER_SANITIZE)
  add_compile_options(-O1 -fsanitize=${HAWSER_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(HAWSER_SANITIZED)
  add_link_options(-fsanitize=${HAWSER_SANITIZE})
  # TSan ignores fences. Hawser's order stores between processes, which it does not follow anyway.
  add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

# Valgrind 3.19 gives up on a process that maps clang's DWARF 5.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-fdebug-default-version=4>)
