fleetpulse_test(state fleetpulse::state)
