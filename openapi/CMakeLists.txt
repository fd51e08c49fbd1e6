file(GLOB sources CONFIGURE_DEPENDS *.py)
set(documents ${CMAKE_CURRENT_BINARY_DIR}/openapi.json ${CMAKE_CURRENT_BINARY_DIR}/event.schema.json)
add_custom_command(
  OUTPUT ${documents}
  COMMAND Python3::Interpreter -B -m openapi ${PROJECT_VERSION} ${CMAKE_CURRENT_BINARY_DIR}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${sources}
  COMMENT "Writing the OpenAPI description"
  VERBATIM)
add_custom_target(openapi DEPENDS ${documents})
set(FLEETPULSE_API_DOCUMENTS ${documents} PARENT_SCOPE)
