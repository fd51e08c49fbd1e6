fleetpulse_test(learning fleetpulse::learning)
