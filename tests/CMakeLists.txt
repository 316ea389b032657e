pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
include(support/Tests.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
