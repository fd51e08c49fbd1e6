fleetpulse_library(formats
  PUBLIC fleetpulse::events
  PRIVATE absl::strings absl::time simdjson::simdjson ZLIB::ZLIB)

file(GLOB format_sources CONFIGURE_DEPENDS */*.cc)
target_sources(fleetpulse_formats PRIVATE ${format_sources})
