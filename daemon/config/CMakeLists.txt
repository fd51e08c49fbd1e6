fleetpulse_library(config
  PUBLIC fleetpulse::models
  PRIVATE fleetpulse::formats absl::str_format absl::strings tomlplusplus::tomlplusplus)
