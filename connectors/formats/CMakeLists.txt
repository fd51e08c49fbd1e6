fleetpulse_library(formats
  PUBLIC fleetpulse::events
  PRIVATE absl::strings absl::time ICU::i18n ICU::uc simdjson::simdjson PkgConfig::yaml ZLIB::ZLIB)

file(GLOB format_sources CONFIGURE_DEPENDS */*.cc)
target_sources(fleetpulse_formats PRIVATE ${format_sources})
