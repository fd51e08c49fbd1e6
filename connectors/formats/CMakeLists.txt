fleetpulse_library(formats
  PUBLIC fleetpulse::events
  PRIVATE absl::strings absl::time simdjson::simdjson)
