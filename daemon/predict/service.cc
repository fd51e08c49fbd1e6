#include "daemon/predict/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "answers/prediction/inference_lookup.h"
#include "answers/prediction/model_quality.h"
#include "answers/prediction/runtimes.h"
#include "answers/prediction/samples.h"
#include "answers/prediction/shared_models.h"
#include "answers/prediction/throughput_lookup.h"
#include "base/files.h"
#include "base/log.h"
#include "base/threads/background.h"
#include "daemon/predict/pool_watcher.h"
#include "daemon/predict/trainer.h"
#include "daemon/service/process.h"
#include "models/inference/evaluation.h"
#include "models/throughput/live_scores.h"
#include "state/models/model_registry.h"
#include "state/models/model_resets.h"
#include "state/models/recent_samples.h"

namespace fleetpulse::predict {
namespace {

using prediction::LifeCycle;
using throughput::Sample;
using Clock = Trainer::Clock;

constexpr prediction::ModelKind kThroughput{"a", "throughput", "attempts"};
constexpr prediction::ModelKind kInference{"an", "inference", "samples"};

constexpr std::chrono::milliseconds kTick{250};
/// What is learned from part of a backlog is soon out of date, and learning it slows the ingest.
constexpr std::chrono::minutes kRestDuringBacklog{5};
constexpr std::chrono::minutes kRestBetweenSaves{1};
constexpr std::size_t kMaxScoredPerTick = 64;

throughput::RecentMisses load_misses(const std::filesystem::path& file) {
  try {
    if (!file.empty() && std::filesystem::exists(file)) {
      return throughput::RecentMisses::deserialize(read_file(file));
    }
  } catch (const std::exception& error) {
    log(LogLevel::kWarning, fmt::format("Passing over {}: {}", file.string(), error.what()));
  }
  return {};
}

template <class Model>
state::ModelRegistry<Model> load_models(const prediction::ModelKind& kind,
                                        const std::filesystem::path& data_dir,
                                        const HardwareCatalog& catalog) {
  return {{data_dir.empty() ? data_dir : data_dir / "models", std::string{kind.name}},
          prediction::fingerprint(catalog),
          [](const std::string& warning) { log(LogLevel::kWarning, warning); }};
}

/// The hardware that a look-up may name, and what that was gathered from.
struct KnownHardware {
  std::shared_ptr<const HardwareCatalog> catalog;
  std::weak_ptr<const throughput::Model> model;
  std::weak_ptr<const pools::Fleet> fleet;
  std::size_t recent_count = 0;
  answers::SiteHardware names;
};

}  // namespace

struct Service::Pools {
  explicit Pools(SnapshotSource whole_fleet) : watcher(std::move(whole_fleet)) {}

  PoolWatcher watcher;
  answers::Promises promises;
};

/// The three predictors under one hardware catalogue, and the thread that keeps them up to date.
class Service::Impl {
 public:
  Impl(const std::filesystem::path& data_dir, const HardwareCatalog& hardware, SampleSource samples,
       SnapshotSource snapshots)
      : catalog_(hardware),
        priced_catalog_(std::make_shared<const HardwareCatalog>(hardware)),
        samples_(std::move(samples)),
        snapshots_(std::move(snapshots)),
        throughput_models_(load_models<throughput::Model>(kThroughput, data_dir, hardware)),
        inference_models_(load_models<inference::Model>(kInference, data_dir, hardware)),
        misses_file_(data_dir.empty() ? data_dir : data_dir / "models" / "misses"),
        live_scores_(load_misses(misses_file_)) {
    interval_scales_.set(std::make_shared<const throughput::IntervalScales>(live_scores_.scales()));
  }

  ~Impl() { stop_training(); }

 private:
  friend class Service;

  /// Stops training permanently. Look-ups go on, from the models as they are.
  void stop_training() {
    stop_.request_stop();
    if (thread_.joinable()) {
      thread_.join();
    }
    const Lock wait_for_throughput{throughput_.training_mutex};
    const Lock wait_for_inference{inference_.training_mutex};
  }

  void start_background(const std::function<bool()>& has_backlog) {
    if (!in_background_.exchange(true)) {
      thread_ = std::thread{[this, has_backlog] { work_in_background(has_backlog); }};
    }
  }

  void work_in_background(const std::function<bool()>& has_backlog) {
    warm_up_throughput();  // Before lowering the priority, since look-ups wait for the warm-up.
    become_background_thread("training");
    if (snapshots_ && answers::has_inference_samples_after(
                          *snapshots_(), inference_models_.serving()->model->newest_sample)) {
      inference_.note_change();
    }
    Clock::time_point worked_at = Clock::now();
    Clock::time_point saved_at = worked_at;
    while (sleep_unless_stopped()) {
      if (!has_backlog() || Clock::now() - worked_at >= kRestDuringBacklog) {
        refresh_forecast();
        score_finished_attempts();
        train_what_is_due();
        worked_at = Clock::now();
      }
      if (Clock::now() - saved_at >= kRestBetweenSaves) {
        save_misses();
        saved_at = Clock::now();
      }
    }
    save_misses();
  }

  /// Keeps the calibration of intervals for the next start, and for `fleetpulse predict`.
  void save_misses() {
    try {
      if (std::exchange(has_unsaved_misses_, false) && !misses_file_.empty()) {
        replace_file(misses_file_, live_scores_.misses().serialize());
      }
    } catch (const std::exception& error) {
      log(LogLevel::kWarning,
          fmt::format("Could not save the intervals' scales: {}", error.what()));
    }
  }

  /// Waits one tick. Returns false, at once, on a stop request.
  bool sleep_unless_stopped() {
    Mutex mutex;
    const Lock lock{mutex};
    return !std::condition_variable_any{}.wait_for(mutex, stop_.get_token(), kTick,
                                                   [&] { return stop_.stop_requested(); });
  }

  void train_what_is_due() {
    if (snapshots_) {
      warm_up_runtime();
      const state::TrainingChanges changes = snapshots_()->training_changes;
      runtime_.note_event_count(changes.attempts);
      inference_.note_event_count(changes.inference_samples);
    }
    runtime_.train_if_due();
    throughput_.train_if_due();
    inference_.train_if_due();
  }

  std::vector<Sample> read_throughput_samples() {
    std::vector<Sample> samples = recent_.complete(samples_(throughput::kMaxTrainingRows));
    std::call_once(history_read_, [&] { recent_.add_stored(samples); });
    std::erase_if(samples, std::not_fn(throughput::is_usable));
    return samples;
  }

  /// Reads the store's history, once. Look-ups wait for it, since an answer without the workload's
  /// own runs would be needlessly wrong.
  void warm_up_throughput() {
    std::call_once(throughput_warmed_up_, [&] {
      refresh_forecast();
      try {
        const std::vector<Sample> samples = read_throughput_samples();
        const auto model = throughput_models_.serving()->model;
        if (samples.empty() ||
            (samples.size() == model->rows && samples.back().time == model->newest_sample)) {
          return;
        }
        throughput_.note_change();
        if (!in_background_ && model->rows == 0) {
          throughput_models_.serve_unsaved(throughput::train(samples, catalog_, stop_.get_token()),
                                           service::wall_clock());
        }
      } catch (const std::exception& error) {
        throughput_.life_cycle([](LifeCycle& cycle) { cycle.count_training(false); });
        throughput_.note_change();
        log(LogLevel::kError,
            fmt::format("Predicting without the store's throughput history: {}", error.what()));
      }
    });
  }

  prediction::TrainingResult retrain_throughput() {
    const auto train = [&](const auto& samples) {
      return throughput::train(samples, catalog_, stop_.get_token());
    };
    prediction::TrainingResult result =
        retrain(kThroughput, throughput_models_, read_throughput_samples(), train, catalog_,
                service::wall_clock(), stop_.get_token());
    if (result.rows == 0) {
      result.message = "There are no throughput samples to train on.";
    }
    return result;
  }

  /// The fold reports an attempt without the draw that its GPU samples give.
  void add_sampled_draws(std::span<Sample> attempts) {
    try {
      for (Sample& attempt : attempts) {
        if (snapshots_ && answers::add_sampled_draw(*snapshots_(), attempt)) {
          recent_.add_stored({&attempt, 1});
        }
      }
    } catch (const std::exception& error) {
      log(LogLevel::kWarning, fmt::format("Could not read an attempt's draw: {}", error.what()));
    }
  }

  void score_finished_attempts() {
    const auto model = throughput_models_.serving()->model;
    std::vector<Sample> attempts = recent_.take_unscored(kMaxScoredPerTick);
    add_sampled_draws(attempts);
    std::erase_if(attempts, [&](const Sample& each) { return each.time <= model->newest_sample; });
    if (attempts.empty() || model->rows == 0) {
      return;
    }
    try {
      const auto catalog = priced_catalog_.get();
      for (const Sample& attempt : attempts) {
        auto runs = recent_.runs_of(throughput::workload_key(attempt));
        live_scores_.add(
            attempt, evaluate(attempt, *model, std::move(runs), *catalog, live_scores_.scales()));
      }
    } catch (const std::exception& error) {
      log(LogLevel::kWarning,
          fmt::format("Could not score a throughput prediction: {}", error.what()));
    }
    has_unsaved_misses_ = true;
    if (live_scores_.has_drifted()) {
      throughput_.life_cycle(&LifeCycle::note_drift);
    }
    interval_scales_.set(std::make_shared<const throughput::IntervalScales>(live_scores_.scales()));
    const throughput::Scorecard card = live_scores_.scorecard();
    const Lock lock{mutex_};
    scores_.live = card;
  }

  std::vector<InferenceSample> read_inference_samples() const {
    return snapshots_
               ? answers::newest_inference_samples(*snapshots_(), inference::kMaxTrainingRows)
               : std::vector<InferenceSample>{};
  }

  /// If no model was saved, the first call trains one in memory.
  void warm_up_inference() {
    std::call_once(inference_warmed_up_, [this] {
      const auto is_untrained = [&] { return inference_models_.serving()->model->rows == 0; };
      if (is_untrained()) {
        const Lock lock{inference_.training_mutex};
        if (const auto samples = read_inference_samples(); !samples.empty() && is_untrained()) {
          inference_models_.serve_unsaved(inference::train(samples, catalog_, stop_.get_token()),
                                          service::wall_clock());
        }
      }
    });
  }

  prediction::TrainingResult retrain_inference() {
    const std::vector<InferenceSample> samples = read_inference_samples();
    if (const auto model = inference_models_.serving()->model; model->rows > 0) {
      if (const auto card =
              score(*model, prediction::latest(unseen_by(*model, samples)), catalog_)) {
        const Lock lock{mutex_};
        scores_.inference.live = card;
      }
    }
    const auto train = [&](const auto& all) {
      return inference::train(all, catalog_, stop_.get_token());
    };
    return retrain(kInference, inference_models_, samples, train, catalog_, service::wall_clock(),
                   stop_.get_token());
  }

  void warm_up_runtime() {
    std::call_once(runtime_warmed_up_, [this] {
      if (snapshots_ && !runtime_.train_and_log()) {
        runtime_.note_change();
      }
    });
  }

  /// The runtime predictor has no trial and is not saved: a replay scores it as it learns, and
  /// takes about as long as loading a model would.
  prediction::TrainingResult retrain_runtime() {
    const auto snapshot = snapshots_();
    const auto shared = answers::shared_runtime_predictor(*snapshot);
    if (!shared->is_up_to_date_with(*snapshot)) {
      runtime_.note_change();  // The memo is still renewing the predictor, so ask again later.
    }
    runtime_predictor_.set(shared);
    const auto outcomes = shared->predictor.outcomes();
    const answers::RuntimeStatus status{outcomes.size(), shared->predictor.serves_last_two(),
                                        runtime::summarize(prediction::latest(outcomes))};
    const Lock lock{mutex_};
    scores_.runtime = status;
    return {.ok = true};
  }

  /// Renews the goodput forecast, using at most 1% of a core. After a failure the old one stays.
  void refresh_forecast() {
    constexpr int kRestPerCpuTime = 100;
    if (!snapshots_ || Clock::now() < next_forecast_) {
      return;
    }
    try {
      const auto shared = answers::shared_goodput_forecast(*snapshots_());
      // The same forecast again means that the memo is still renewing it, so ask again soon.
      const int rest = shared == forecast_.get() ? 0 : kRestPerCpuTime;
      next_forecast_ = Clock::now() + LifeCycle::kQuiet + shared->cpu_time * rest;
      forecast_.set(shared);
    } catch (const std::exception& error) {
      next_forecast_ = Clock::now() + LifeCycle::kRetry;
      log(LogLevel::kWarning, fmt::format("Could not forecast goodput: {}", error.what()));
    }
  }

  void consult(const std::function<void(const answers::ThroughputAdvisor&)>& ask, Pools& known) {
    warm_up_throughput();
    warm_up_runtime();
    const auto serving = throughput_models_.serving();
    const auto fleet = known.watcher.fleet();
    const auto hardware = known_hardware(serving->model, fleet);
    is_warm_ = true;
    ask(answers::ThroughputAdvisor{
        {*serving, *hardware->catalog, hardware->names,
         [this](throughput::Key workload) { return recent_.runs_of(workload); },
         forecast_.get()->forecast, runtime_predictor_.get()->predictor,
         snapshots_ ? snapshots_()->now : Time{}, service::wall_clock(), *fleet, known.promises,
         *interval_scales_.get()}});
  }

  /// Gathered anew only when one of its sources has changed.
  std::shared_ptr<const KnownHardware> known_hardware(
      const std::shared_ptr<const throughput::Model>& model,
      const std::shared_ptr<const pools::Fleet>& fleet) {
    const auto catalog = priced_catalog_.get();
    const std::size_t recent_count = recent_.hardware_count();
    auto known = known_hardware_.get();
    if (!known || known->catalog != catalog || known->recent_count != recent_count ||
        known->model.lock() != model || known->fleet.lock() != fleet) {
      known = std::make_shared<const KnownHardware>(
          KnownHardware{catalog, model, fleet, recent_count,
                        answers::hardware_of_site(recent_.hardware(), *model, *fleet, *catalog)});
      known_hardware_.set(known);
    }
    return known;
  }

  answers::ModelsAnswer models() {
    answers::ModelsAnswer answer{.serving = *throughput_models_.serving()};
    answers::PredictorStatus& status = answer.status;
    {
      const Lock lock{mutex_};
      status = scores_;
    }
    const auto& [index, model] = answer.serving;
    status.version = index.serving;
    status.pinned = index.pinned;
    if (const prediction::ModelRecord* record = index.find(index.serving)) {
      status.trained_at = record->trained_at;
    }
    status.rows = model->rows;
    const auto [trainings, failures] = throughput_.life_cycle(&LifeCycle::counts);
    status.trainings = trainings;
    status.failures = failures;
    status.runtime.failures = runtime_.life_cycle(&LifeCycle::counts).failures;
    const auto serving = inference_models_.serving();
    status.inference.version = serving->index.serving;
    status.inference.rows = serving->model->rows;
    status.inference.failures = inference_.life_cycle(&LifeCycle::counts).failures;
    return answer;
  }

  const HardwareCatalog catalog_;                  ///< The catalogue used in training.
  Current<const HardwareCatalog> priced_catalog_;  ///< `catalog_` with the latest prices.
  const SampleSource samples_;
  const SnapshotSource snapshots_;

  state::ModelRegistry<throughput::Model> throughput_models_;
  state::ModelRegistry<inference::Model> inference_models_;
  const std::filesystem::path misses_file_;  ///< Empty if nothing is kept.
  bool has_unsaved_misses_ = false;          ///< Used by `thread_` alone.
  state::RecentSamples recent_{catalog_};
  /// Pointers to the memo's latest predictor and forecast, so that a look-up never waits on it.
  Current<const answers::SharedRuntimePredictor> runtime_predictor_{
      std::make_shared<answers::SharedRuntimePredictor>()};
  Current<const answers::SharedGoodputForecast> forecast_{
      std::make_shared<answers::SharedGoodputForecast>()};
  Current<const throughput::IntervalScales> interval_scales_{
      std::make_shared<throughput::IntervalScales>()};
  Current<const KnownHardware> known_hardware_;

  Trainer throughput_{"Training the throughput model failed",
                      [this] { return retrain_throughput(); }};
  Trainer inference_{"Training the inference model failed", [this] { return retrain_inference(); }};
  Trainer runtime_{"Could not learn runtimes from the store", [this] { return retrain_runtime(); }};
  std::once_flag throughput_warmed_up_;
  std::once_flag inference_warmed_up_;
  std::once_flag runtime_warmed_up_;
  std::once_flag history_read_;  ///< Set by a later training if the store failed in the warm-up.

  Mutex mutex_;
  answers::PredictorStatus scores_ GUARDED_BY(mutex_);  ///< `models` fills in the other fields.

  Clock::time_point next_forecast_;     ///< Used by the warm-up, and then by `thread_` alone.
  throughput::LiveScores live_scores_;  ///< Used by `thread_` alone.
  std::atomic<bool> in_background_ = false;
  std::atomic<bool> is_warm_ = false;  ///< Whether a look-up has nothing left to wait for.
  std::stop_source stop_;
  std::thread thread_;
};

Service::Service(const std::filesystem::path& data_dir, const Site& site, SampleSource source,
                 const SnapshotSource& snapshots, SnapshotSource whole_fleet)
    : data_dir_(data_dir),
      make_impl_(
          [data_dir, samples = std::move(source), snapshots](const HardwareCatalog& hardware) {
            return std::make_shared<Impl>(data_dir, hardware, samples, snapshots);
          }),
      impl_(make_impl_(site.hardware)),
      pools_(std::make_unique<Pools>(std::move(whole_fleet))) {}

Service::~Service() = default;

prediction::TrainingResult Service::train() {
  const auto impl = impl_.get();
  prediction::TrainingResult result = impl->throughput_.train();
  result.version = impl->throughput_models_.serving()->index.serving;
  return result;
}

prediction::TrainingResult Service::train_inference() {
  const auto impl = impl_.get();
  prediction::TrainingResult result = impl->inference_.train();
  result.version = impl->inference_models_.serving()->index.serving;
  return result;
}

void Service::start_background(std::function<bool()> has_backlog) {
  has_backlog_ = std::move(has_backlog);
  impl_.get()->start_background(has_backlog_);
  pools_->watcher.start(has_backlog_);
}

void Service::observe(std::span<const Sample> samples) {
  impl_.get()->recent_.add_finished(samples);
  if (std::ranges::any_of(samples, throughput::is_usable)) {
    impl_.get()->throughput_.note_change();
  }
}

void Service::observe_running(std::span<const Sample> samples) {
  impl_.get()->recent_.add_running(samples);
}

void Service::change_hardware(const HardwareCatalog& hardware) {
  const auto old = impl_.get();
  if (prediction::fingerprint(hardware) == prediction::fingerprint(old->catalog_)) {
    old->priced_catalog_.set(std::make_shared<const HardwareCatalog>(hardware));
    return;
  }
  log(LogLevel::kInfo, "The hardware types have changed, so the models are trained anew.");
  old->stop_training();  // Only one Impl may write to the models' folder.
  impl_.set(make_impl_(hardware));
  if (old->in_background_) {
    impl_.get()->start_background(has_backlog_);
  }
}

bool Service::forget_what_was_taken_back(const state::View& store) {
  if (data_dir_.empty() || !state::has_outdated_models(data_dir_, store)) {
    return false;
  }
  log(LogLevel::kInfo, "History was taken back, so the models are trained anew.");
  const auto old = impl_.get();
  old->stop_training();
  state::discard_models(data_dir_, store);
  impl_.set(make_impl_(*old->priced_catalog_.get()));
  if (old->in_background_) {
    impl_.get()->start_background(has_backlog_);
  }
  return true;
}

answers::PredictionReply Service::predict(std::string_view json_body) const {
  answers::PredictionReply reply;
  consult([&](const auto& advisor) { reply = answers::look_up_throughput(json_body, advisor); });
  return reply;
}

std::optional<answers::PredictionReply> Service::predict_if_warm(std::string_view json_body) const {
  std::optional<answers::PredictionReply> reply;
  if (const auto impl = impl_.get(); impl->is_warm_) {
    impl->consult(
        [&](const auto& advisor) { reply = answers::look_up_throughput(json_body, advisor); },
        *pools_);
  }
  return reply;
}

void Service::consult(const std::function<void(const answers::ThroughputAdvisor&)>& ask) const {
  impl_.get()->consult(ask, *pools_);
}

answers::PredictionReply Service::predict_inference(std::string_view json_body) const {
  const auto impl = impl_.get();
  impl->warm_up_inference();
  return answers::look_up_inference(json_body, *impl->inference_models_.serving(),
                                    *impl->priced_catalog_.get(), service::wall_clock());
}

std::string Service::describe_models() const {
  return answers::models_json(impl_.get()->models());
}

answers::PredictorStatus Service::status() const {
  return impl_.get()->models().status;
}

void Service::pin(const std::string& version) {
  impl_.get()->throughput_models_.pin(version);
}

void Service::roll_back() {
  impl_.get()->throughput_models_.roll_back();
}

void Service::unpin() {
  impl_.get()->throughput_models_.unpin();
  impl_.get()->throughput_.note_change();
}

}  // namespace fleetpulse::predict
