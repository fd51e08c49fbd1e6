fleetpulse_library(runtime PUBLIC fleetpulse::learning fleetpulse::reliability)
