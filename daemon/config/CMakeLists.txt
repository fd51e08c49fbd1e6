fleetpulse_library(config
  PUBLIC fleetpulse::models
  PRIVATE fleetpulse::formats absl::strings tomlplusplus::tomlplusplus)
