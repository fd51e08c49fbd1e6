fleetpulse_library(goodput PUBLIC fleetpulse::reliability)
