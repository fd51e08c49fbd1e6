# Compiles the status page's files into the program.
set(folder ${PROJECT_SOURCE_DIR}/dashboards/page)
file(GLOB_RECURSE files CONFIGURE_DEPENDS
     ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg ${folder}/*.LICENSE)
add_custom_command(
  OUTPUT assets.cc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DFILES=${files}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${files}
  COMMENT "Embedding the status page"
  VERBATIM)

add_library(fleetpulse_page STATIC ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
target_include_directories(fleetpulse_page PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fleetpulse_daemon PRIVATE fleetpulse_page)
