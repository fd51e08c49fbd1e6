fleetpulse_test(formats fleetpulse::formats ZLIB::ZLIB)
