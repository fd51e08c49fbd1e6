#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>

#include "connectors/kafka/log.h"
#include "connectors/kafka/settings.h"
#include "events/log_position.h"

namespace fleetpulse::kafka {

struct TopicSpec {
  std::string name;
  std::int32_t partitions = 1;
  std::int32_t replication_factor = -1;  ///< -1 is the broker's default.
  /// Set on creation. A topic that exists must agree on `cleanup.policy`, and have at least this
  /// `delete.retention.ms`.
  std::map<std::string, std::string> config;
};

/// A topic cannot be made, or exists with other settings. The message says what to create.
class UnusableTopic : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Creates those of `topics` that are missing, and checks the rest. Throws UnusableTopic, or
/// `std::runtime_error` if the brokers do not answer within a few seconds.
void ensure_topics(const Settings& settings, std::span<const TopicSpec> topics, const Log& log);

/// How many messages of the configured topics the whole group has yet to commit. Throws
/// `std::runtime_error`.
std::int64_t group_backlog(const Settings& settings, const std::string& group, const Log& log);

/// Makes a consumer group that has no members resume from `positions`. Throws `std::runtime_error`.
void set_group_offsets(const Settings& settings, const std::string& group,
                       const LogPositions& positions, const Log& log);

}  // namespace fleetpulse::kafka
