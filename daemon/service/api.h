#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string_view>

#include "answers/question.h"
#include "base/threads/current.h"
#include "daemon/collect/service.h"
#include "daemon/config/config.h"
#include "daemon/http/access.h"
#include "daemon/http/router.h"
#include "daemon/metrics/scrape.h"
#include "daemon/notices/service.h"
#include "daemon/predict/service.h"
#include "daemon/routing/service.h"
#include "daemon/service/engine.h"
#include "daemon/service/publication.h"
#include "daemon/service/turns.h"
#include "daemon/service/worker_pool.h"

namespace fleetpulse::service {

/// What a reload changes for the routes, besides the snapshots' site.
struct InForce {
  Config config;
  http::AccessPolicy access;
  metrics::SettingsHealth health;
};

/// The routes, and which thread answers each. Health checks are answered on the server's thread,
/// and so are small predictions while it has time for them. Scrapes, look-ups of one job and single
/// predictions have workers of their own, so that no report or batch delays one.
class Api {
 public:
  Api(const Current<const InForce>& in_force, const Latest& latest, predict::Service& predictor,
      Engine& engine, Intake& intake, const notices::Service& notice_service,
      routing::Service& routing_service, const collect::Service& collector_service,
      std::size_t max_connections);

  /// The router's handlers refer to this object, which must outlive it.
  http::Router router();

 private:
  using Handlers = std::map<std::string_view, http::Handler>;  ///< By their operations' names.

  struct QueryWorkers {
    explicit QueryWorkers(Precedence precedence)
        : direct(Turns::kThreads, 64, precedence), forwarded(Turns::kThreads, 64, precedence) {}

    Turns direct_turns;
    Turns forwarded_turns;
    WorkerPool direct;
    /// Without these, two busy daemons that forward to each other could wait for ever.
    WorkerPool forwarded;
  };

  Handlers handlers();
  /// Puts a question to the latest snapshot, on a worker.
  http::Handler asking(QueryWorkers& workers,
                       std::function<std::string(const answers::Asking&)> as_json);

  /// Makes a change on a worker, since it waits for the disk, and answers as `/v1/models` does.
  http::Handler changing_models(std::function<void(const http::Parameters&)> change);

  void post_events(http::Call call, const http::Responder& respond);
  void post_import_check(http::Call call, const http::Responder& respond);
  void post_remote_write(http::Call call, const http::Responder& respond);
  void post_predict(http::Call call, const http::Responder& respond);
  /// Absent if the request should go to a worker.
  std::optional<answers::PredictionReply> predict_on_server_thread(std::string_view body);
  void post_route(http::Call call, const http::Responder& respond);
  void post_predict_inference(http::Call call, const http::Responder& respond);
  void post_backup(const http::Call& call, const http::Responder& respond);
  http::Response scrape() const;
  std::optional<std::string> why_not_ready(const Publication& publication) const;
  http::Response readiness(const http::Request& request) const;

  const Current<const InForce>& in_force_;
  const Latest& latest_;
  predict::Service& predictor_;
  Engine& engine_;
  Intake& intake_;
  const notices::Service& notices_;
  routing::Service& routing_;
  const collect::Service& collectors_;
  /// When the server's thread may next answer a prediction itself. No other thread uses this.
  std::chrono::steady_clock::time_point server_is_rested_at_;
  QueryWorkers queries_{Precedence::kAfterLookups};
  QueryWorkers job_lookups_{Precedence::kUsual};
  WorkerPool scrapes_{1, 16, Precedence::kAfterLookups};
  WorkerPool backups_{1, 4, Precedence::kAfterLookups};
  WorkerPool imports_{1, 16, Precedence::kAfterLookups};
  WorkerPool remote_writes_{2, kMaxWaitingBodies, Precedence::kAfterLookups};
  WorkerPool quick_predictions_;
  WorkerPool slow_predictions_{1, 256};
  /// The first request may wait for a model to be trained.
  WorkerPool inference_predictions_{1, 256};
};

}  // namespace fleetpulse::service
