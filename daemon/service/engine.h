#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/config/config.h"
#include "daemon/http/router.h"
#include "daemon/service/intake.h"
#include "daemon/service/publication.h"
#include "state/fold/pipeline.h"

namespace fleetpulse::service {

/// Marks a question that another daemon has forwarded, and that must not be forwarded again.
inline constexpr const char* kForwardedHeader = "fleetpulse-forwarded";

/// What a daemon gives its engine. The references must outlive the engine.
struct EngineContext {
  const Config& config;
  std::string url;        ///< The daemon's own, with the port as bound.
  Latest& latest;         ///< The engine publishes here at once, then every second or sooner.
  Latest& training_rows;  ///< What predictors learn from, if that is not `latest`.
  state::ThroughputObserver observer;
  std::function<void()> on_failure;  ///< Called from another thread, if the engine cannot go on.
};

/// Where a daemon's state lives: in one store, or in shards. Any thread may call any method.
class Engine : public Intake {
 public:
  /// Answers a question from a snapshot, as a JSON object. See `answers::Asking::send_part`.
  using Asker = std::function<std::string(const state::Snapshot&, const json::PartSender&)>;

  /// Runs `ask` on the whole fleet's state. May be slow, and may throw an http::Problem.
  virtual http::Response answer(const http::Call& call, const Asker& ask) = 0;

  /// What a scrape shows: only the clusters that this daemon holds.
  virtual std::shared_ptr<const state::Snapshot> exported() const = 0;

  virtual void add_routes(http::Router& /*router*/) {}

  /// Takes effect by the next publication. See Pipeline::change_site.
  virtual void change_site(Site site) = 0;

  /// Commits, and returns whether all that was read is stored.
  virtual bool stop() = 0;
};

using MakeEngine = std::unique_ptr<Engine> (*)(const EngineContext& context);

/// One store that holds every cluster. Throws ConfigError or state::StoreError.
std::unique_ptr<Engine> make_replica(const EngineContext& context);

}  // namespace fleetpulse::service
