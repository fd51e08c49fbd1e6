fleetpulse_test(simulator fleetpulse::simulator)
