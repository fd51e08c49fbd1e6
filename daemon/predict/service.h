#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "answers/prediction/reply.h"
#include "answers/prediction/status.h"
#include "base/threads/current.h"
#include "models/prediction/life_cycle.h"
#include "models/site.h"
#include "models/throughput/sample.h"

namespace fleetpulse::answers {
class ThroughputAdvisor;
}

namespace fleetpulse::state {
struct Snapshot;
class View;
}  // namespace fleetpulse::state

namespace fleetpulse::predict {

/// The newest `max_rows` samples in the store, oldest first. Callable from any thread.
using SampleSource = std::function<std::vector<throughput::Sample>(std::size_t max_rows)>;

/// The latest snapshot, from which runtimes, goodput and inference are learned. Callable from any
/// thread.
using SnapshotSource = std::function<std::shared_ptr<const state::Snapshot>()>;

/// Answers prediction requests, and keeps the models behind them up to date. Every member function
/// may be called from any thread. Destruction stops a training that is under way.
class Service {
 public:
  /// Loads the model saved under `data_dir`/models, if any; a corrupt one is logged and ignored.
  /// Calls no source. With an empty `data_dir`, nothing is loaded or saved. Pools are read from
  /// `whole_fleet`, which gives null if no one snapshot has every running job.
  Service(const std::filesystem::path& data_dir, const Site& site, SampleSource source,
          const SnapshotSource& snapshots = {}, SnapshotSource whole_fleet = {});
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Trains on the store's samples now, and saves the model. The old model goes on serving if the
  /// new one does worse on attempts that neither saw, or after a failure. Does not throw.
  prediction::TrainingResult train();

  /// Like `train`, for the inference model. Without samples, the result has no message.
  prediction::TrainingResult train_inference();

  /// Starts a low-priority thread that reads the store's history, retrains as samples change, and
  /// keeps the goodput forecast fresh. While `has_backlog`, it does so only every five minutes.
  /// With no thread, the first `predict` reads the history, and trains in memory if no model is
  /// saved.
  void start_background(std::function<bool()> has_backlog = [] { return false; });

  /// Takes finished attempts that are new or revised (by cluster, job and time). They inform the
  /// next prediction for their workload at once, and the model at its next training.
  void observe(std::span<const throughput::Sample> samples);

  /// Takes the current rates of running jobs. Each is used until the job's next rate or final
  /// sample.
  void observe_running(std::span<const throughput::Sample> samples);

  /// New prices and power ratings apply from the next prediction. After any other change the models
  /// are trained anew, as after a restart. For one thread at a time.
  void change_hardware(const HardwareCatalog& hardware);

  /// If an undo or an erasure has taken from `store` what the models learned, deletes them, forgets
  /// every sample and learns anew. Returns whether it did. Not at once with `change_hardware`.
  bool forget_what_was_taken_back(const state::View& store);

  /// Answers a request with a response, or an array of requests with an array of responses.
  answers::PredictionReply predict(std::string_view json_body) const;
  answers::PredictionReply predict_inference(std::string_view json_body) const;

  /// Like `predict`, or nothing until a look-up has waited for the history to be read.
  std::optional<answers::PredictionReply> predict_if_warm(std::string_view json_body) const;

  /// Calls `ask` with all that a throughput look-up would be answered from now.
  void consult(const std::function<void(const answers::ThroughputAdvisor&)>& ask) const;

  /// The JSON body of `/v1/models`.
  std::string describe_models() const;

  answers::PredictorStatus status() const;

  /// Serves one kept version, across restarts too, until `unpin` lets the next training take over.
  /// `roll_back` pins the version before the serving one. They throw std::invalid_argument if there
  /// is no such model, and another std::exception if it cannot be loaded or the choice saved.
  void pin(const std::string& version);
  void roll_back();
  void unpin();

 private:
  class Impl;
  struct Pools;
  std::filesystem::path data_dir_;
  std::function<std::shared_ptr<Impl>(const HardwareCatalog&)> make_impl_;
  Current<Impl> impl_;
  std::function<bool()> has_backlog_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace fleetpulse::predict
