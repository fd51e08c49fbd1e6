fleetpulse_test(predict fleetpulse::predict nlohmann_json::nlohmann_json)
