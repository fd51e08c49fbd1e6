fleetpulse_library(config
  PUBLIC fleetpulse::formats fleetpulse::models
  PRIVATE fleetpulse::power absl::strings tomlplusplus::tomlplusplus)
