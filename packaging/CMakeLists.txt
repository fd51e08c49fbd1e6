# What `cmake --install` lays out, and so what the Debian package holds.
include(GNUInstallDirs)

add_custom_command(
  OUTPUT fleetpulse.1 fleetpulse.bash
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/manual.py $<TARGET_FILE:fleetpulse>
  DEPENDS fleetpulse manual.py fleetpulse.1.in fleetpulse.bash.in
  COMMENT "Writing the manual page and completion"
  VERBATIM)
add_custom_command(
  OUTPUT openapi.json event.schema.json
  COMMAND fleetpulse schema api > openapi.json
  COMMAND fleetpulse schema events > event.schema.json
  DEPENDS fleetpulse
  COMMENT "Writing the OpenAPI description and the event schema")
add_custom_target(manual ALL DEPENDS fleetpulse.1 fleetpulse.bash openapi.json event.schema.json)

set(root ${PROJECT_SOURCE_DIR})
set(built ${CMAKE_CURRENT_BINARY_DIR})
set(shared ${CMAKE_INSTALL_DATADIR}/fleetpulse)

install(TARGETS fleetpulse)
install(FILES ${built}/fleetpulse.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${built}/fleetpulse.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME fleetpulse)

install(DIRECTORY ${root}/systemd/ DESTINATION lib/systemd/system
        FILES_MATCHING PATTERN *.service)
install(FILES ${root}/systemd/fleetpulse.sysusers DESTINATION lib/sysusers.d RENAME fleetpulse.conf)

# Not to /etc, where it would replace a site's own. The package has dpkg to prevent that.
install(FILES fleetpulse.toml ${built}/openapi.json ${built}/event.schema.json DESTINATION ${shared})
install(DIRECTORY hooks DESTINATION ${shared})
install(DIRECTORY ${root}/dashboards/grafana ${root}/dashboards/prometheus ${root}/dashboards/alertmanager
        DESTINATION ${shared})
set(client ${root}/clients/python)
install(FILES ${client}/pyproject.toml ${client}/README.md DESTINATION ${shared}/python)
install(DIRECTORY ${client}/src ${client}/examples DESTINATION ${shared}/python
        PATTERN __pycache__ EXCLUDE)
install(FILES ${root}/README.md ${root}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${root}/docs TYPE DOC)
