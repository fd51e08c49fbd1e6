#pragma once

#include <memory>
#include <string>

#include "answers/notices/metrics.h"
#include "daemon/service/engine.h"
#include "events/erased_users.h"

namespace fleetpulse::notices {

/// Searches the clusters that this daemon holds for trouble, on a thread of its own, and sends what
/// it finds to the configured receivers. Any thread may call any method.
class Service {
 public:
  /// The references must outlive the service. Throws ConfigError or std::system_error.
  Service(const Config& config, const std::string& own_url, const service::Latest& latest,
          const service::Engine& engine);
  /// Waits for requests that are under way.
  ~Service();

  /// The body of `/v1/notices`. Throws an http::Problem.
  std::string list(const http::Parameters& parameters) const;
  metrics::NoticeHealth health() const;

  /// Takes the users' names out of every notice, within about a second.
  void mask(ErasedUsers users);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Reads every receiver's secrets as a starting daemon would. Throws ConfigError.
void check_receivers(const Config& config);

}  // namespace fleetpulse::notices
