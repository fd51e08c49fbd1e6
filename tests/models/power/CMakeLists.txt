fleetpulse_test(power fleetpulse::power fleetpulse::state)
