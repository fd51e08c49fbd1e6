fleetpulse_library(query PUBLIC fleetpulse::state)
