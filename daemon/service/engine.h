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

/// What a daemon gives its engine. The references outlive it.
struct EngineContext {
  const Config& config;
  std::string url;        ///< The daemon's own, with the port as bound.
  Latest& latest;         ///< To publish to, at once and then at least every second.
  Latest& training_rows;  ///< Only for an engine whose predictors must not learn from `latest`.
  state::ThroughputObserver observer;
  std::function<void()> on_failure;  ///< Called from another thread, if the engine cannot go on.
};

/// Where a daemon's state lives: in one store, or in shards. Any thread may call any method.
class Engine : public Intake {
 public:
  /// Gives a JSON object.
  using Asker = std::function<std::string(const state::Snapshot&)>;

  /// Puts the question of `call` to all that is known. It may be slow, and throw an http::Problem.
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
