#pragma once

// Where commands find their figures: in a store, or in a daemon.

#include <cstddef>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>

#include "base/json/parts.h"
#include "cli/commands.h"
#include "connectors/http/client.h"
#include "daemon/ingest/ingester.h"
#include "daemon/predict/service.h"

namespace fleetpulse::cli {

/// The configured store, with a pipeline on it.
struct LocalStore {
  /// Throws state::StoreError.
  LocalStore(const Config& config, state::Store::Access access);

  state::Store store;
  ingest::Ingester ingester;
  state::Pipeline& pipeline = ingester.pipeline();
};

/// A predictor that learns from the newest samples of `snapshot`, up to `most_rows` of them, and
/// keeps its model in the configured store.
std::unique_ptr<predict::Service> predictor_on(
    const std::shared_ptr<const state::Snapshot>& snapshot, const Config& config,
    std::size_t most_rows = std::numeric_limits<std::size_t>::max());

/// The first of the replicas in FLEETPULSE_URL. Empty if that is not set.
std::string url_from_environment();

/// The daemon at `--url`, with the token and authorities that the environment gives.
class RemoteDaemon {
 public:
  /// `timeout` bounds each request.
  explicit RemoteDaemon(const std::string& url, Duration timeout = 5 * kMinute);

  /// The body of the answer. While the daemon says that it is busy this waits and asks again, for
  /// up to half a minute. Any other refusal is thrown as an http::Problem. With `send_part`, the
  /// start of a long body goes there as it arrives, and the result is the rest.
  std::string ask(const http::Request& request, const json::PartSender& send_part = {});

  /// Makes `ask` throw soon after a stop is requested.
  void abandon_on(const std::stop_token& stop);

 private:
  http::Client client_;
  std::stop_token stop_;
};

}  // namespace fleetpulse::cli
