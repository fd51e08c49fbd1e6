#pragma once

// The two uses of a consumer group. Each object is for one thread at a time, leaves its group when
// it is destroyed, and throws `std::runtime_error` if the settings are invalid.

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "connectors/kafka/consumer.h"

namespace fleetpulse::kafka {

/// Reads this member's part of the configured topics, at least once.
class GroupConsumer {
 public:
  GroupConsumer(const Settings& settings, const std::string& group, Log log);
  ~GroupConsumer();

  /// Waits up to `timeout` for a record, hands `handle` some thousands of those that are ready, and
  /// returns how many.
  std::size_t poll(Duration timeout, const std::function<void(const Record&)>& handle);

  /// The messages that `poll` had to skip since the last call.
  std::vector<Loss> take_losses();

  /// Says that every record handled so far need not be read again, by any member.
  void mark_done();

  /// Unread messages by topic, in this member's partitions, as last known.
  std::map<std::string, std::int64_t> lag_messages() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Uses a group to assign one topic's partitions to members, and reads none. A partition stays with
/// its member unless the balance needs it elsewhere.
class GroupOwnership {
 public:
  /// `release` is called from `poll` or the destructor, and the group waits for it before it gives
  /// those partitions to another. It must not throw.
  using Release = std::function<void(const std::set<std::int32_t>& partitions)>;

  GroupOwnership(const Settings& settings, const std::string& group, const std::string& topic,
                 Release release, Log log);
  ~GroupOwnership();

  /// Takes part in the group for up to `timeout`. Call it every few seconds at least.
  void poll(Duration timeout);

  /// True from the first assignment, even an empty one. False again after the group has evicted
  /// this member, until it rejoins.
  bool is_member() const;
  const std::set<std::int32_t>& partitions() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::kafka
