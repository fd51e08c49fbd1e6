#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/threads/mutex.h"
#include "daemon/collect/service.h"
#include "daemon/config/config.h"
#include "daemon/http/server.h"
#include "daemon/predict/service.h"
#include "daemon/service/api.h"
#include "daemon/service/engine.h"
#include "daemon/service/forwarder.h"
#include "daemon/service/publication.h"
#include "daemon/service/security.h"

namespace fleetpulse::service {

/// A running fleetpulse: it serves from when it is constructed until it is stopped.
class Daemon {
 public:
  /// Throws ConfigError, http::ListenError or state::StoreError. If the store fails later,
  /// `on_failure` is called from another thread, and should bring about a `stop`.
  Daemon(Config config, std::function<void()> on_failure, MakeEngine make_engine = make_replica);
  ~Daemon();

  /// The daemon's own URL, with the port that was bound.
  std::string url() const;

  std::shared_ptr<const Publication> latest() const { return latest_.get(); }

  /// Applies the configuration that `read` returns, as far as it can without a restart, and logs
  /// the outcome. If anything in it is wrong, nothing changes. For one thread at a time.
  void reload(const std::function<Config()>& read);

  /// Stops accepting, answers the requests under way, and commits. Returns whether all that was
  /// read is stored.
  bool stop();

 private:
  std::shared_ptr<const state::Snapshot> training_snapshot() const;
  Intake& intake() const;
  void send_running_jobs_to_predictor();
  void follow_history(const std::stop_token& stop);
  void apply(const Config& wanted);
  void put_in_force(Config config, Security security, std::size_t awaiting_restart);

  // Order matters: each member uses those above it, and the server must outlive every responder.
  const Config config_;  // As at the start, with Kafka's secrets.
  const http::Address address_;
  Security first_security_;  // Read before the port is bound and the store is opened.
  http::Server server_;
  Current<const Site> site_;  // Just after a reload, newer than the snapshots' site.
  Current<const InForce> in_force_;
  Latest latest_;
  Latest training_rows_;
  predict::Service predictor_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Forwarder> forwarder_;  // Null without brokers.
  notices::Service notices_;
  routing::Service routing_;
  collect::Service collectors_;
  Api api_;
  Mutex replacing_models_;
  std::jthread history_follower_;
};

/// Reads `Config::listen`. Throws ConfigError.
http::Address listen_address(const Config& config);

/// Loads the tokens and certificate as a starting daemon would. Throws ConfigError.
Security check_security(const Config& config);

}  // namespace fleetpulse::service
