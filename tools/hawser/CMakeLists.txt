file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(hawser_command ${command_sources})
set_target_properties(hawser_command PROPERTIES OUTPUT_NAME hawser)
target_compile_definitions(hawser_command PRIVATE GASNETT_THREAD_SAFE GASNET_DEBUG)
target_link_libraries(hawser_command PRIVATE gasnet hawser)
install(TARGETS hawser_command DESTINATION bin)

add_custom_target(settings-page
  COMMAND hawser_command info --markdown > ${PROJECT_SOURCE_DIR}/docs/settings.md)
