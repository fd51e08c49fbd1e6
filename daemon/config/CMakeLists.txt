fleetpulse_library(config
  PUBLIC fleetpulse::formats fleetpulse::models
  PRIVATE absl::strings tomlplusplus::tomlplusplus)
