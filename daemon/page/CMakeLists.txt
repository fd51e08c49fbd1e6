fleetpulse_library(page
  PUBLIC fleetpulse::http
  PRIVATE fleetpulse::render absl::strings fmt::fmt nlohmann_json::nlohmann_json)

# embed(FUNCTION FOLDER FILES...) defines page::FUNCTION() as those files of FOLDER.
function(embed function folder)
  add_custom_command(
    OUTPUT ${function}.cc
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DFOLDER=${folder} "-DFILES=${ARGN}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${ARGN}
    COMMENT "Embedding ${function}"
    VERBATIM)
  target_sources(fleetpulse_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
endfunction()

set(folder ${PROJECT_SOURCE_DIR}/dashboards/page)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS
     ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg ${folder}/*.LICENSE)
embed(assets ${folder} ${assets})

embed(api_documents ${PROJECT_BINARY_DIR}/openapi ${FLEETPULSE_API_DOCUMENTS})
add_dependencies(fleetpulse_page openapi)
