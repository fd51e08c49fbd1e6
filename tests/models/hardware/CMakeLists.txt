fleetpulse_test(hardware fleetpulse::models)
