fleetpulse_library(kafka
  PUBLIC fleetpulse::events
  PRIVATE PkgConfig::rdkafka fmt::fmt Threads::Threads)

# Only this library includes internal/, whose headers expose librdkafka.
file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.cc)
target_sources(fleetpulse_kafka PRIVATE ${internal_sources})
