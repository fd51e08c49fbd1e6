fleetpulse_library(power PUBLIC fleetpulse::models)
