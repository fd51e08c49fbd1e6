#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/threads/current.h"
#include "base/time.h"
#include "daemon/predict/time_status.h"
#include "models/reliability/goodput_forecast.h"
#include "models/site.h"
#include "models/throughput/sample.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::state {
struct Snapshot;
}

namespace fleetpulse::predict {

/// The newest `max_rows` samples in the store, oldest first. Callable from any thread.
using SampleSource = std::function<std::vector<throughput::Sample>(std::size_t max_rows)>;

/// What the store says of interruptions now. It may be slow. Callable from any thread.
using ForecastSource = std::function<reliability::GoodputForecast()>;

/// The latest snapshot, whose attempts and inference samples are learned from. Callable from any
/// thread.
using SnapshotSource = std::function<std::shared_ptr<const state::Snapshot>()>;

struct Reply {
  bool ok = false;
  std::string body;   ///< One line of JSON; or, when not `ok`, a message for people.
  std::string field;  ///< When not `ok`, the wrong field, such as `candidates[2].gpus`, if any.
};

struct TrainingResult {
  bool ok = false;        ///< False if training or saving failed; having no samples is no failure.
  bool promoted = false;  ///< Whether the new model now serves.
  std::string version;    ///< Of the model that serves now; empty if there is none.
  std::size_t rows = 0;
  double duration_s = 0;
  std::string message;  ///< What happened, in a sentence for people.
};

struct Status {
  std::string version;  ///< Empty until a model serves.
  bool pinned = false;
  std::optional<Time> trained_at;
  std::size_t rows = 0;
  std::int64_t trainings = 0;  ///< Attempted since start-up, failures included.
  std::int64_t failures = 0;
  /// How the latest finished attempts were predicted by models that had not seen them.
  std::optional<throughput::Scorecard> live;
  RuntimeStatus runtime;
  InferenceStatus inference;
};

/// Answers prediction requests, and keeps the model behind them fresh. Every member function may
/// be called from any thread. Destruction stops a training that is under way.
class Service {
 public:
  /// Loads the model saved under `data_dir`/models, if any; a corrupt one is logged and ignored.
  /// Calls no source. With an empty `data_dir`, nothing is loaded or saved.
  Service(const std::filesystem::path& data_dir, const Site& site, SampleSource source,
          ForecastSource forecast_source = {}, const SnapshotSource& snapshots = {});
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Trains on the store's samples now, and saves the model. The old model goes on serving if the
  /// new one does worse on attempts that neither saw, or after a failure. Does not throw.
  TrainingResult train();

  /// The same for the inference model. Without samples, the result has no message.
  TrainingResult train_inference();

  /// Starts a low-priority thread that reads the store's history, retrains as samples change, and
  /// keeps the goodput forecast fresh. While `has_backlog`, it does so only every five minutes.
  /// Without it, the first `predict` reads the history, and trains in memory if no model is saved.
  void start_background(std::function<bool()> has_backlog = [] { return false; });

  /// Takes finished attempts that are new or revised (by cluster, job and time). They inform the
  /// next prediction for their workload at once, and the model at its next training.
  void observe(std::span<const throughput::Sample> samples);

  /// Takes the current rates of running jobs. Each stands until its job's next, or its final
  /// sample.
  void observe_running(std::span<const throughput::Sample> samples);

  /// New prices and power ratings apply from the next prediction. After any other change the models
  /// are trained anew, as after a restart. For one thread at a time.
  void change_hardware(const HardwareCatalog& hardware);

  /// Answers a request with a response, or an array of requests with an array of responses.
  Reply predict(std::string_view json_body) const;
  Reply predict_inference(std::string_view json_body) const;

  /// The JSON body of `/v1/models`.
  std::string describe_models() const;

  Status status() const;

  /// Serves one kept version, across restarts too, until `unpin` lets the next training take over.
  /// `roll_back` pins the version before the serving one. They throw std::invalid_argument if there
  /// is no such model, and another std::exception if it cannot be loaded or the choice saved.
  void pin(const std::string& version);
  void roll_back();
  void unpin();

 private:
  class Impl;
  std::function<std::shared_ptr<Impl>(const HardwareCatalog&)> make_impl_;
  Current<Impl> impl_;
  std::function<bool()> has_backlog_;
};

}  // namespace fleetpulse::predict
