#include "daemon/predict/service.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/threads/background.h"
#include "daemon/predict/inference_service.h"
#include "daemon/predict/live_quality.h"
#include "daemon/predict/observations.h"
#include "daemon/predict/registry.h"
#include "daemon/predict/request.h"
#include "daemon/predict/response.h"
#include "daemon/predict/runtime_service.h"
#include "daemon/predict/schedule.h"
#include "models/learning/cancellation.h"
#include "models/throughput/evaluation.h"
#include "models/throughput/review.h"

namespace fleetpulse::predict {
namespace {

using throughput::Sample;
using Models = Registry<throughput::Model>;
using Clock = Schedule::Clock;

constexpr std::chrono::milliseconds kTick{250};
/// What is learned from part of a backlog is soon out of date, and delays the rest.
constexpr std::chrono::minutes kRestDuringBacklog{5};
constexpr std::size_t kMaxScoredPerTick = 64;

std::filesystem::path models_in(const std::filesystem::path& data_dir) {
  return data_dir.empty() ? data_dir : data_dir / "models";
}

}  // namespace

class Service::Impl {
 public:
  Impl(const std::filesystem::path& data_dir, const HardwareCatalog& hardware, SampleSource source,
       ForecastSource forecast_source, const SnapshotSource& snapshots)
      : catalog_(hardware),
        priced_catalog_(std::make_shared<const HardwareCatalog>(hardware)),
        source_(std::move(source)),
        forecast_source_(std::move(forecast_source)),
        registry_(models_in(data_dir), "throughput", throughput::fingerprint(catalog_)),
        runtime_(snapshots, stop_.get_token()),
        inference_(models_in(data_dir), catalog_, snapshots, stop_.get_token()) {}

  ~Impl() { stop_training(); }

  /// For good. Predictions go on, from the models as they stand.
  void stop_training() {
    stop_.request_stop();
    if (thread_.joinable()) {
      thread_.join();
    }
    const std::scoped_lock wait_for_callers_training{training_mutex_};
  }

  Models& registry() { return registry_; }
  InferenceService& inference() { return inference_; }
  Observations& observations() { return observations_; }

  bool is_in_background() const { return in_background_; }

  /// Returns false, having changed nothing, if `hardware` differs in what models are trained on.
  bool reprice(const HardwareCatalog& hardware) {
    if (throughput::fingerprint(hardware) != throughput::fingerprint(catalog_)) {
      return false;
    }
    priced_catalog_.set(std::make_shared<const HardwareCatalog>(hardware));
    return true;
  }

  void start_background(const std::function<bool()>& has_backlog) {
    if (!in_background_.exchange(true)) {
      thread_ = std::thread{[this, has_backlog] { work_in_background(has_backlog); }};
    }
  }

  void note_change() {
    const std::scoped_lock lock{mutex_};
    schedule_.note_change(Clock::now());
  }

  TrainingResult train() {
    const std::scoped_lock lock{training_mutex_};
    const Clock::time_point start = Clock::now();
    TrainingResult result;
    try {
      result = train_and_promote();
    } catch (const learning::Cancelled& stopped) {
      result.message = stopped.what();
    } catch (const std::exception& error) {
      ++failures_;
      result.message = fmt::format("Training the throughput model failed: {}", error.what());
    }
    ++trainings_;
    result.version = registry_.state()->index.serving;
    result.duration_s = std::chrono::duration<double>(Clock::now() - start).count();
    return result;
  }

  Reply predict(std::string_view body) {
    warm_up();
    const auto state = registry_.state();
    throughput::HardwareNames fleet = observations_.hardware();
    fleet.insert(state->model->hardware.begin(), state->model->hardware.end());
    fleet = with_configured(std::move(fleet), catalog_);
    const auto runtimes = runtime_.predictor();
    const Time now = runtime_.now();
    const auto forecast = [this] {
      const std::scoped_lock lock{mutex_};
      return forecast_;
    }();
    const auto catalog = priced_catalog_.get();
    return answer(body, {*state->model, state->index.serving, *catalog, fleet, *forecast,
                         [&](throughput::Key key) { return observations_.runs_of(key); },
                         [&](std::string_view cluster, const Descriptors& job) {
                           return runtimes->predict(cluster.empty() ? kDefaultCluster : cluster,
                                                    job, now);
                         }});
  }

  Reply predict_inference(std::string_view body) {
    inference_.warm_up();
    const auto state = inference_.state();
    return answer_inference(body, *state->model, state->index.serving, *priced_catalog_.get());
  }

  Status status(const Models::State& state) const {
    Status status{.version = state.index.serving,
                  .pinned = state.index.pinned,
                  .rows = state.model->rows,
                  .trainings = trainings_,
                  .failures = failures_,
                  .runtime = runtime_.status(),
                  .inference = inference_.status()};
    if (const ModelRecord* record = state.index.find(status.version)) {
      status.trained_at = record->trained_at;
    }
    const std::scoped_lock lock{mutex_};
    status.live = live_;
    return status;
  }

 private:
  std::vector<Sample> read_samples() {
    std::vector<Sample> samples = observations_.complete(source_(throughput::kMaxTrainingRows));
    std::call_once(history_read_, [&] { observations_.add_stored(samples); });
    std::erase_if(samples, std::not_fn(throughput::is_usable));
    return samples;
  }

  /// Reads the store's history, once. Callers wait for it, since an answer without the workload's
  /// own runs would be needlessly wrong.
  void warm_up() {
    std::call_once(warmed_up_, [&] {
      refresh_forecast();
      try {
        const std::vector<Sample> samples = read_samples();
        const auto model = registry_.state()->model;
        if (samples.empty() ||
            (samples.size() == model->rows && samples.back().time == model->newest_sample)) {
          return;
        }
        note_change();
        if (!in_background_ && model->rows == 0) {
          registry_.serve_unsaved({.trained_at = wall_time(), .rows = samples.size()},
                                  throughput::train(samples, catalog_, stop_.get_token()));
        }
      } catch (const std::exception& error) {
        ++trainings_;
        ++failures_;
        note_change();
        spdlog::error("Predicting without the store's throughput history: {}", error.what());
      }
    });
  }

  TrainingResult train_and_promote() {
    const std::vector<Sample> samples = read_samples();
    TrainingResult result{.ok = true, .rows = samples.size()};
    if (samples.empty()) {
      result.message = "There are no throughput samples to train on.";
      return result;
    }
    const auto incumbent = registry_.state()->model;
    const auto trial = incumbent->rows == 0 ? std::nullopt
                                            : throughput::hold_trial(*incumbent, samples, catalog_,
                                                                     stop_.get_token());
    ModelRecord record{.trained_at = wall_time(), .rows = samples.size()};
    if (trial) {
      record.trial_attempts = trial->challenger.attempts;
      record.trial_error = *trial->challenger.median_error;
      record.trial_incumbent_error = *trial->incumbent.median_error;
    }
    if (trial && trial->challenger_is_worse) {
      registry_.reject(record);
      result.message = fmt::format(
          "Kept the old throughput model: a new one did worse on the latest {} attempts.",
          record.trial_attempts);
      return result;
    }
    result.promoted =
        registry_.promote(record, throughput::train(samples, catalog_, stop_.get_token()));
    result.message = fmt::format("Trained a throughput model on {} samples{}.", samples.size(),
                                 result.promoted ? "" : "; the pinned one goes on serving");
    return result;
  }

  void work_in_background(const std::function<bool()>& has_backlog) {
    warm_up();  // At full priority, since look-ups wait for it.
    become_background_thread("training");
    Clock::time_point worked_at = Clock::now();
    std::condition_variable_any stopped;
    std::unique_lock lock{mutex_};
    while (
        !stopped.wait_for(lock, stop_.get_token(), kTick, [&] { return stop_.stop_requested(); })) {
      lock.unlock();
      if (!has_backlog() || Clock::now() - worked_at >= kRestDuringBacklog) {
        refresh_forecast();
        score_finished_attempts();
        runtime_.refresh_if_due();
        train_if_due();
        inference_.train_if_due();
        worked_at = Clock::now();
      }
      lock.lock();
    }
  }

  /// As often as a hundredth of one core allows. After a failure the old forecast stands.
  void refresh_forecast() {
    constexpr int kRestPerWork = 100;
    if (!forecast_source_ || Clock::now() < next_forecast_) {
      return;
    }
    const Clock::duration before = thread_cpu_time();
    try {
      auto fresh = std::make_shared<const reliability::GoodputForecast>(forecast_source_());
      next_forecast_ =
          Clock::now() + Schedule::kQuiet + (thread_cpu_time() - before) * kRestPerWork;
      const std::scoped_lock lock{mutex_};
      forecast_.swap(fresh);
    } catch (const std::exception& error) {
      next_forecast_ = Clock::now() + Schedule::kRetry;
      spdlog::warn("Could not forecast goodput: {}", error.what());
    }
  }

  void train_if_due() {
    std::unique_lock lock{mutex_};
    if (!schedule_.is_due(Clock::now())) {
      return;
    }
    schedule_.note_start();
    lock.unlock();
    const Clock::duration before = thread_cpu_time();
    const TrainingResult result = train();
    if (!stop_.stop_requested()) {
      spdlog::log(result.ok ? spdlog::level::info : spdlog::level::err, "{}", result.message);
    }
    lock.lock();
    schedule_.note_end(Clock::now(), thread_cpu_time() - before, result.ok);
  }

  void score_finished_attempts() {
    const auto model = registry_.state()->model;
    std::vector<Sample> attempts = observations_.take_unscored(kMaxScoredPerTick);
    std::erase_if(attempts, [&](const Sample& each) { return each.time <= model->newest_sample; });
    if (attempts.empty() || model->rows == 0) {
      return;
    }
    try {
      const auto catalog = priced_catalog_.get();
      for (const Sample& attempt : attempts) {
        auto runs = observations_.runs_of(throughput::workload_key(attempt));
        quality_.add(attempt, review(attempt, *model, std::move(runs), *catalog).outcome);
      }
    } catch (const std::exception& error) {
      spdlog::warn("Could not score a throughput prediction: {}", error.what());
    }
    const throughput::Scorecard card = quality_.scorecard();
    const bool drifted = quality_.has_drifted();
    const std::scoped_lock lock{mutex_};
    live_ = card;
    if (drifted) {
      schedule_.note_drift();
    }
  }

  const HardwareCatalog catalog_;                  ///< What models are trained under.
  Current<const HardwareCatalog> priced_catalog_;  ///< The same, with the latest prices.
  const SampleSource source_;
  const ForecastSource forecast_source_;
  Models registry_;
  Observations observations_{catalog_};
  std::once_flag warmed_up_;
  std::once_flag history_read_;  ///< By a later training, if the store failed at first.
  std::atomic<std::int64_t> trainings_ = 0;
  std::atomic<std::int64_t> failures_ = 0;
  std::mutex training_mutex_;  ///< One training at a time.

  mutable std::mutex mutex_;  ///< Guards the next three.
  Schedule schedule_;
  std::optional<throughput::Scorecard> live_;
  std::shared_ptr<const reliability::GoodputForecast> forecast_ =
      std::make_shared<const reliability::GoodputForecast>();

  Clock::time_point next_forecast_;  ///< The warm-up's, and then the background thread's.
  LiveQuality quality_;              ///< The background thread's alone.
  std::atomic<bool> in_background_ = false;
  std::stop_source stop_;
  RuntimeService runtime_;
  InferenceService inference_;
  std::thread thread_;
};

Service::Service(const std::filesystem::path& data_dir, const Site& site, SampleSource source,
                 ForecastSource forecast_source, const SnapshotSource& snapshots)
    : make_impl_([data_dir, samples = std::move(source), forecast = std::move(forecast_source),
                  snapshots](const HardwareCatalog& hardware) {
        return std::make_shared<Impl>(data_dir, hardware, samples, forecast, snapshots);
      }),
      impl_(make_impl_(site.hardware)) {}

Service::~Service() = default;

TrainingResult Service::train() {
  return impl_.get()->train();
}

TrainingResult Service::train_inference() {
  return impl_.get()->inference().train();
}

void Service::start_background(std::function<bool()> has_backlog) {
  has_backlog_ = std::move(has_backlog);
  impl_.get()->start_background(has_backlog_);
}

void Service::observe(std::span<const Sample> samples) {
  impl_.get()->observations().add_finished(samples);
  if (std::ranges::any_of(samples, throughput::is_usable)) {
    impl_.get()->note_change();
  }
}

void Service::observe_running(std::span<const Sample> samples) {
  impl_.get()->observations().add_running(samples);
}

void Service::change_hardware(const HardwareCatalog& hardware) {
  const auto old = impl_.get();
  if (old->reprice(hardware)) {
    return;
  }
  spdlog::info("The hardware types have changed, so the models are trained anew.");
  old->stop_training();  // Only one may write to the models' folder.
  impl_.set(make_impl_(hardware));
  if (old->is_in_background()) {
    impl_.get()->start_background(has_backlog_);
  }
}

Reply Service::predict(std::string_view json_body) const {
  return impl_.get()->predict(json_body);
}

Reply Service::predict_inference(std::string_view json_body) const {
  return impl_.get()->predict_inference(json_body);
}

std::string Service::describe_models() const {
  const auto impl = impl_.get();
  const auto state = impl->registry().state();
  return describe(impl->status(*state), *state->model, state->index);
}

Status Service::status() const {
  const auto impl = impl_.get();
  return impl->status(*impl->registry().state());
}

void Service::pin(const std::string& version) {
  impl_.get()->registry().pin(version);
}

void Service::roll_back() {
  impl_.get()->registry().roll_back();
}

void Service::unpin() {
  impl_.get()->registry().unpin();
  impl_.get()->note_change();
}

}  // namespace fleetpulse::predict
