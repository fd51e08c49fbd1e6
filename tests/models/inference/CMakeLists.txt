fleetpulse_test(inference fleetpulse::inference fleetpulse::state)
