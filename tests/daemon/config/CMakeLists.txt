fleetpulse_test(config fleetpulse::config)
