fleetpulse_library(models PUBLIC fleetpulse::events)
fleetpulse_subfolders()
