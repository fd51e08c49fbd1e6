fleetpulse_subfolders()
