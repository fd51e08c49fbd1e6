fleetpulse_library(config
  PUBLIC fleetpulse::formats fleetpulse::models
  PRIVATE fleetpulse::power fleetpulse::share absl::strings tomlplusplus::tomlplusplus)
