fleetpulse_test(events fleetpulse::events)
