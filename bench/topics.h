#pragma once

#include <string>

#include "connectors/kafka/settings.h"

namespace fleetpulse::bench {

/// The usual topics, each named after `prefix`, so that one broker serves many measurements.
inline kafka::Settings prefixed_topics(const std::string& brokers, const std::string& prefix) {
  kafka::Settings settings{.brokers = brokers};
  for (std::string* topic : {&settings.jobs_topic, &settings.faults_topic, &settings.power_topic}) {
    topic->insert(0, prefix);
  }
  return settings;
}

}  // namespace fleetpulse::bench
