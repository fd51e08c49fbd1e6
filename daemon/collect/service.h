#pragma once

#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "daemon/collect/batch.h"
#include "daemon/config/config.h"
#include "events/collector_status.h"

namespace fleetpulse::collect {

class Runner;

/// Runs the configuration's collectors, each on a thread of its own, so that a source which is slow
/// or down holds up no other. Cursors are kept in the data folder.
class Service {
 public:
  /// `destination_name` tells apart the cursors of processes that share a data folder.
  Service(const Config& config, const Destination& destination,
          std::string_view destination_name = {});
  ~Service();

  /// In the configuration's order. Any thread may call it.
  std::vector<CollectorStatus> statuses() const;

  /// Returns once no collector will call the destination again.
  void stop();

 private:
  std::vector<std::unique_ptr<Runner>> runners_;
  std::vector<std::jthread> threads_;
};

}  // namespace fleetpulse::collect
