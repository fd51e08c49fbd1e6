#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fleetpulse::kafka {

struct Settings {
  std::string brokers;  ///< `host:port`, separated by commas. Empty means no Kafka.
  /// Where `send` publishes each family of events. Any type is read from any topic.
  std::string jobs_topic = "job-attempts";
  std::string faults_topic = "gpu-faults";
  std::string power_topic = "switchboard-power";
  std::vector<std::string> extra_topics;          ///< More topics to consume.
  std::map<std::string, std::string> properties;  ///< Passed to librdkafka as they are.
  std::optional<std::int32_t> only_partition;  ///< If set, the one partition that a Consumer reads.
};

}  // namespace fleetpulse::kafka
