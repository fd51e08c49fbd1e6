fleetpulse_library(render
  PUBLIC fleetpulse::goodput fleetpulse::share
  PRIVATE fleetpulse::formats fleetpulse::power fmt::fmt nlohmann_json::nlohmann_json)
