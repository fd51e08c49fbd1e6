#pragma once

#include <memory>
#include <string>

#include "connectors/kafka/settings.h"

namespace fleetpulse::kafka {

/// librdkafka's in-process broker on a free loopback port, for the demo and quick tests. Other
/// processes can connect to it.
///
/// It keeps only the newest 5 MiB (as compressed) of each partition, so a producer must not run
/// further ahead of its consumer than that: watch `ConsumerStatus::lag_messages`. It also shows
/// aborted transactions, and so proves nothing about delivery.
class MockCluster {
 public:
  /// Creates every topic that `settings` names.
  explicit MockCluster(const Settings& settings = {}, int partitions_per_topic = 4);
  ~MockCluster();

  /// The value for `Settings::brokers`.
  std::string address() const;

  /// Drops and refuses connections until `resume`. Messages are kept.
  void halt();
  void resume();

  /// Refuses the next writes as out of sequence, which is fatal to an idempotent producer.
  void lose_producer_state(int writes);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::kafka
