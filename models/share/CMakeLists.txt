fleetpulse_library(share PUBLIC fleetpulse::reliability)
