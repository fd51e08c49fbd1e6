fleetpulse_library(query PUBLIC fleetpulse::runtime fleetpulse::state)
