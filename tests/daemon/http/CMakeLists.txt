fleetpulse_test(http fleetpulse::http)
