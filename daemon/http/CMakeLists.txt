find_package(OpenSSL 1.1.1 REQUIRED)

fleetpulse_library(http
  PUBLIC fleetpulse::events
  PRIVATE absl::strings Boost::headers fmt::fmt nlohmann_json::nlohmann_json OpenSSL::SSL
          Threads::Threads)
