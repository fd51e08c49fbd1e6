fleetpulse_test(render fleetpulse::render)
