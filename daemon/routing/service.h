#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "answers/prediction/reply.h"
#include "base/http/operation.h"
#include "daemon/http/router.h"
#include "daemon/predict/service.h"
#include "daemon/service/publication.h"
#include "daemon/service/worker_pool.h"

namespace fleetpulse {
class ErasedUsers;
}

namespace fleetpulse::answers {
struct UptakeReport;
}

namespace fleetpulse::formats {
struct Admission;
struct PodChange;
}  // namespace fleetpulse::formats

namespace fleetpulse::routing {

class AdviceLog;

/// The routes of schedulers' hooks, and of how their advice fared.
std::vector<http::Operation> operations();

/// Gives advice on hardware, and remembers it. Any thread may use it.
class Service {
 public:
  /// `predictor` and `latest` outlive this object.
  Service(const std::filesystem::path& data_dir, const predict::Service& predictor,
          const service::Latest& latest);

  /// `POST /v1/predict`.
  answers::PredictionReply predict(std::string_view body) const;
  /// The same, or nothing if that might wait for a model or for the disk.
  std::optional<answers::PredictionReply> predict_without_waiting(std::string_view body) const;

  /// `POST /v1/route`. Throws an http::Problem.
  std::string route(std::string_view body) const;

  /// Answers an AdmissionReview. Responds by its deadline even if the advice is not ready, and then
  /// leaves the pod unchanged.
  void admit(const http::Call& call, const http::Responder& respond);

  /// `GET /v1/advice`.
  std::string uptake_json() const;
  /// For a scrape. Null if that would have to wait long.
  std::shared_ptr<const answers::UptakeReport> uptake_if_ready() const;

  /// See AdviceLog::mask.
  void mask(const ErasedUsers& users);

 private:
  formats::PodChange change_for(const formats::Admission& admission, const std::string& cluster,
                                bool is_applied) const;

  const predict::Service& predictor_;
  const service::Latest& latest_;
  const std::shared_ptr<AdviceLog> log_;
  /// One thread, so that the first pod of a job is decided before the next is looked at.
  service::WorkerPool pod_advice_{1, 1024, service::Precedence::kFirst};
  service::WorkerPool pod_deadlines_{1, 1024};
};

}  // namespace fleetpulse::routing
