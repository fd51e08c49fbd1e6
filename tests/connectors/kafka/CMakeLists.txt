fleetpulse_test(kafka fleetpulse::kafka PkgConfig::rdkafka)
