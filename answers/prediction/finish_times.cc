#include "answers/prediction/finish_times.h"

#include <algorithm>
#include <map>
#include <memory>

#include "answers/goodput/ledgers.h"
#include "answers/prediction/shared_models.h"
#include "models/goodput/running_attempt.h"
#include "models/runtime/finish.h"

namespace fleetpulse::answers {
namespace {

std::optional<runtime::Progress> progress_of(const goodput::RunningAttempt& running) {
  const goodput::Attempt& attempt = running.account->attempt;
  const std::optional<double>& total_steps = attempt.descriptors.total_steps;
  if (!total_steps || !attempt.has_marks()) {
    return std::nullopt;
  }
  const goodput::Stretch& stretch = attempt.stretches.back();
  const runtime::Progress progress{
      .steps_done =
          static_cast<double>(running.last_step - (stretch.last_recount ? 0 : stretch.first_step)),
      .elapsed_s = to_seconds(running.last_event - stretch.last_recount.value_or(stretch.from)),
      .steps_left = *total_steps - static_cast<double>(running.last_step)};
  const bool has_pace =
      progress.steps_done > 0 && progress.elapsed_s > 0 && progress.steps_left >= 0;
  return has_pace ? std::optional{progress} : std::nullopt;
}

/// The finish times `after_s` from `from`. None is before `now`, or more than a century away.
Finish finish_at(runtime::Basis basis, Time from, const runtime::Quantiles& after_s, Time now) {
  const auto at = [&](double seconds) {
    constexpr double kCenturyS = to_seconds(kDay) * 36'500;
    return std::max(now, from + from_seconds(std::min(seconds, kCenturyS)));
  };
  return {name_of(basis), at(after_s.p10), at(after_s.p50), at(after_s.p90)};
}

/// Fetches each shared model at most once, and only if a job needs it.
class FinishPredictor {
 public:
  explicit FinishPredictor(const state::Snapshot& snapshot) : snapshot_(snapshot) {}

  std::optional<Finish> finish_of(std::string_view cluster, const goodput::RunningAttempt& running);

 private:
  const state::Snapshot& snapshot_;
  std::shared_ptr<const SharedGoodputForecast> goodput_;
  std::shared_ptr<const runtime::PaceErrors> pace_errors_;
  std::shared_ptr<const SharedRuntimePredictor> predictor_;
};

std::optional<Finish> FinishPredictor::finish_of(std::string_view cluster,
                                                 const goodput::RunningAttempt& running) {
  const goodput::Attempt& attempt = running.account->attempt;
  Descriptors job = attempt.descriptors;
  job.hardware = snapshot_.site->hardware.canonical(job.hardware);
  if (const std::optional<runtime::Progress> progress = progress_of(running)) {
    if (!goodput_) {
      goodput_ = shared_goodput_forecast(snapshot_);
      pace_errors_ = shared_pace_errors(snapshot_);
    }
    const auto overhead =
        runtime::Overhead::of(goodput_->forecast, cluster, job.hardware, job.gpus.value_or(0));
    Finish finish = finish_at(runtime::Basis::kProgress, running.last_event,
                              runtime::time_left(pace_errors_->steady_left_s(*progress), overhead),
                              snapshot_.now);
    if (job.time_limit_s) {
      finish.hits_limit = to_seconds(finish.p50 - attempt.start) > *job.time_limit_s;
    }
    return finish;
  }
  if (!predictor_) {
    predictor_ = shared_runtime_predictor(snapshot_);
  }
  const auto forecast =
      predictor_->predictor.predict_running(cluster, job, attempt.start, snapshot_.now);
  if (!forecast) {
    return std::nullopt;
  }
  Finish finish = finish_at(forecast->basis, attempt.start, forecast->runtime_s, snapshot_.now);
  finish.hits_limit = forecast->hits_limit;
  return finish;
}

}  // namespace

void add_finish_times(const state::Snapshot& snapshot, std::span<JobSummary> jobs) {
  FinishPredictor predictor{snapshot};
  std::map<std::string_view, JobFinder> finders;
  for (JobSummary& job : jobs) {
    if (job.state != JobState::kRunning) {
      continue;
    }
    const std::string& cluster = snapshot.clusters.find(job.cluster)->first;
    const JobFinder& finder = finders.try_emplace(cluster, snapshot, cluster).first->second;
    job.finish = predictor.finish_of(cluster, *finder.running(job.job));
  }
}

}  // namespace fleetpulse::answers
