#include "daemon/query/runtimes.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <tuple>

#include "daemon/pipeline/memo.h"
#include "daemon/query/forecast.h"
#include "models/goodput/running_attempt.h"
#include "models/runtime/finish.h"
#include "state/inference_samples.h"
#include "state/schema.h"

namespace fleetpulse::query {
namespace {

struct AttemptId {
  Time end;
  std::string_view cluster;
  std::string job;
  state::AttemptIndex index = 0;

  auto operator<=>(const AttemptId&) const = default;
};

/// Scans run forward only, so this looks twice as far back each time until it has enough.
std::vector<AttemptId> newest_ids(const pipeline::Snapshot& snapshot, std::size_t max_rows) {
  Time first = kDistantFuture;
  Time last = kDistantPast;
  for (const auto& [name, cluster] : snapshot.clusters) {
    first = std::min(first, cluster.info.first_time);
    last = std::max(last, cluster.info.last_event[Feed::kJobs].value_or(kDistantPast));
  }
  std::vector<AttemptId> ids;
  TimeRange range{last, kDistantFuture + Duration{1}};
  for (Duration step = kHour; last > kDistantPast && range.to > first && ids.size() < max_rows;
       step *= 2) {
    for (const auto& cluster : snapshot.clusters) {
      state::kAttemptsByEnd.scan(snapshot.store, state::kAttemptsByEnd.during(cluster.first, range),
                                 [&](Time end, state::Name job, state::AttemptIndex index, Time) {
                                   ids.push_back({end, cluster.first, std::string{job}, index});
                                 });
    }
    range = {range.from - step, range.from};
  }
  std::sort(ids.begin(), ids.end());
  ids.erase(ids.begin(), ids.end() - static_cast<std::ptrdiff_t>(std::min(ids.size(), max_rows)));
  return ids;
}

runtime::Attempt attempt_of(const AttemptId& id, goodput::Attempt stored,
                            const HardwareCatalog& catalog) {
  stored.descriptors.hardware = catalog.canonical(stored.descriptors.hardware);
  return {.cluster = std::string{id.cluster},
          .job = id.job,
          .descriptors = std::move(stored.descriptors),
          .submitted = stored.waiting_since.value_or(stored.start),
          .started = stored.start,
          .ended = stored.end ? std::optional{stored.end_time()} : std::nullopt,
          .state = stored.end ? stored.end->state : EndState::kUnknown,
          .is_first = stored.opens_timeline};
}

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
  const bool tells_a_pace =
      progress.steps_done > 0 && progress.elapsed_s > 0 && progress.steps_left >= 0;
  return tells_a_pace ? std::optional{progress} : std::nullopt;
}

/// No time is in the past, or absurdly far off.
Finish finish_at(runtime::Basis basis, Time from, const runtime::Quantiles& after_s, Time now) {
  const auto at = [&](double seconds) {
    constexpr double kCenturyS = to_seconds(kDay) * 36'500;
    return std::max(now, from + from_seconds(std::min(seconds, kCenturyS)));
  };
  return {basis, at(after_s.p10), at(after_s.p50), at(after_s.p90)};
}

}  // namespace

std::vector<runtime::Attempt> newest_attempts(const pipeline::Snapshot& snapshot,
                                              std::size_t max_rows) {
  std::vector<runtime::Attempt> attempts;
  for (const AttemptId& id : newest_ids(snapshot, max_rows)) {
    if (auto account = state::kAccounts.get(snapshot.store, id.cluster, id.job, id.index)) {
      attempts.push_back(attempt_of(id, std::move(account->attempt), snapshot.site->hardware));
    }
  }
  return attempts;
}

std::vector<InferenceSample> newest_inference_samples(const pipeline::Snapshot& snapshot,
                                                      std::size_t max_rows) {
  std::vector<InferenceSample> samples;
  for (const auto& [cluster, unused] : snapshot.clusters) {
    const auto others = std::ssize(samples);
    std::ranges::move(state::load_inference_samples(snapshot.store, cluster),
                      std::back_inserter(samples));
    std::ranges::inplace_merge(samples, samples.begin() + others, {}, &InferenceSample::time);
    samples.erase(samples.begin(),
                  samples.end() - static_cast<std::ptrdiff_t>(std::min(samples.size(), max_rows)));
  }
  return samples;
}

Finisher::Finisher(const pipeline::Snapshot& snapshot) : snapshot_(snapshot) {}

std::optional<Finish> Finisher::finish_of(std::string_view cluster,
                                          const goodput::RunningAttempt& running) {
  const goodput::Attempt& attempt = running.account->attempt;
  Descriptors job = attempt.descriptors;
  job.hardware = snapshot_.site->hardware.canonical(job.hardware);
  if (const std::optional<runtime::Progress> progress = progress_of(running)) {
    if (!goodput_) {
      goodput_ = snapshot_.memo->get("finish/goodput", snapshot_, &goodput_forecast);
    }
    const auto friction =
        runtime::Friction::of(*goodput_, cluster, job.hardware, job.gpus.value_or(0));
    Finish finish = finish_at(runtime::Basis::kProgress, running.last_event,
                              runtime::time_left(*progress, friction), snapshot_.now);
    if (job.time_limit_s) {
      finish.hits_limit = to_seconds(finish.p50 - attempt.start) > *job.time_limit_s;
    }
    return finish;
  }
  if (!predictor_) {
    predictor_ = snapshot_.memo->get("finish/runtime", snapshot_, [](const auto& from) {
      return runtime::Predictor::replay(newest_attempts(from, runtime::kMaxAttempts));
    });
  }
  const auto outlook = predictor_->outlook(cluster, job, attempt.start, snapshot_.now);
  if (!outlook) {
    return std::nullopt;
  }
  Finish finish = finish_at(outlook->basis, attempt.start, outlook->runtime_s, snapshot_.now);
  finish.hits_limit = outlook->hits_limit;
  return finish;
}

}  // namespace fleetpulse::query
