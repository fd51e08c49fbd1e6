fleetpulse_library(share PUBLIC fleetpulse::models)
