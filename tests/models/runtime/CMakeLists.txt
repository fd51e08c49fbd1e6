fleetpulse_test(runtime fleetpulse::runtime)
