fleetpulse_library(page
  PUBLIC fleetpulse::http
  PRIVATE fleetpulse::render absl::strings fmt::fmt nlohmann_json::nlohmann_json)

set(folder ${PROJECT_SOURCE_DIR}/dashboards/page)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS
     ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg ${folder}/*.LICENSE)
add_custom_command(
  OUTPUT assets.cc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DFILES=${assets}" -DOUTPUT=assets.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${assets}
  COMMENT "Embedding the status page"
  VERBATIM)
target_sources(fleetpulse_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
