#include "models/runtime/predictor.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "models/learning/cancellation.h"

namespace fleetpulse::runtime {
namespace {

/// Bounds the memory of a replay: past this many open attempts, a new one is scored but does not
/// update the weights.
constexpr std::size_t kMaxOpenAttempts = 2000;

/// At one instant submissions come first, so that none sees an outcome of that instant.
enum class Step : std::uint8_t { kSubmit, kStart, kEnd };

std::vector<std::tuple<Time, Step, std::size_t>> steps_of(std::span<const Attempt> attempts) {
  std::vector<std::tuple<Time, Step, std::size_t>> steps;
  for (std::size_t index = 0; index < attempts.size(); ++index) {
    const Attempt& attempt = attempts[index];
    steps.emplace_back(std::min(attempt.submitted, attempt.started), Step::kSubmit, index);
    steps.emplace_back(attempt.started, Step::kStart, index);
    if (attempt.ended) {
      steps.emplace_back(std::max(*attempt.ended, attempt.started), Step::kEnd, index);
    }
  }
  std::ranges::sort(steps);
  return steps;
}

Record record_of(const Attempt& attempt, const Submission& submission, Time ended) {
  const EndState state = attempt.state;
  const bool ended_by_itself =
      state == EndState::kCompleted || state == EndState::kFailed || state == EndState::kOom;
  return {.submission = submission,
          .ended = ended,
          .runtime_s = to_seconds(ended - attempt.started),
          .state = state,
          .is_uncensored = attempt.is_first && ended_by_itself};
}

}  // namespace

/// What was predicted for an attempt at its submission. Kept until the attempt ends.
struct Predictor::Pending {
  Submission submission;
  std::vector<Neighbour> neighbours;
  std::optional<Forecast> forecast;
  double own_median_s = 0;  ///< The neighbours' median, even if the last-two rule served.
  std::optional<double> last_two_s;
};

void Predictor::AdaptiveQuantile::learn(bool was_below) {
  constexpr double kStep = 0.005;
  constexpr double kEdge = 0.001;
  share = std::clamp(share + kStep * (target - (was_below ? 1 : 0)), kEdge, 1 - kEdge);
}

Predictor::Pending Predictor::prepare(const Submission& job) const {
  Pending pending{.submission = job,
                  .neighbours = neighbours_of(job, history_, job.time),
                  .last_two_s = history_.last_two_s(job)};
  std::vector<Neighbour>& neighbours = pending.neighbours;
  if (neighbours.empty()) {
    if (job.limit_s) {
      // With no history, assume that the runtime is uniform up to the limit.
      pending.forecast = {Basis::kLimit, {0.1 * *job.limit_s, 0.5 * *job.limit_s, *job.limit_s}};
    }
    return pending;
  }
  weights_.weigh(neighbours);
  pending.own_median_s = runtime_quantile(neighbours, 0.5);
  const bool by_rule = serves_last_two() && pending.last_two_s > 0;
  const double median_s = by_rule ? *pending.last_two_s : pending.own_median_s;
  const Quantiles runtime_s{std::min(median_s, runtime_quantile(neighbours, low_.share)), median_s,
                            std::max(median_s, runtime_quantile(neighbours, high_.share))};
  // The adjustment may only raise the limit: a job that is stopped at its own limit never shows
  // that the safe limit was too low.
  const double work_s = work_quantile(neighbours, std::max(safe_.share, safe_.target));
  pending.forecast = {by_rule ? Basis::kLastTwo : Basis::kSimilarJobs, runtime_s,
                      as_limit(std::max(work_s, runtime_s.p90))};
  return pending;
}

void Predictor::learn(Pending& pending, const Record& record) {
  constexpr double kMarginDecay = 0.998;  // The last 500 outcomes or so.
  const double actual_s = record.runtime_s;
  Outcome& outcome = outcomes_.emplace_back(Outcome{.actual_s = actual_s,
                                                    .limit_s = record.submission.limit_s,
                                                    .last_two_s = pending.last_two_s});
  if (!pending.forecast) {
    return;
  }
  outcome.predicted_s = pending.forecast->runtime_s;
  outcome.safe_limit_s = pending.forecast->safe_limit_s;
  if (!outcome.safe_limit_s) {
    return;
  }
  low_.learn(actual_s < outcome.predicted_s->p10);
  high_.learn(actual_s <= outcome.predicted_s->p90);
  safe_.learn(actual_s <= *outcome.safe_limit_s);
  if (pending.last_two_s) {
    accuracy_margin_ = kMarginDecay * accuracy_margin_ + accuracy(pending.own_median_s, actual_s) -
                       accuracy(*pending.last_two_s, actual_s);
  }
  if (!pending.neighbours.empty()) {
    weights_.learn(pending.neighbours, actual_s);
  }
}

Predictor Predictor::replay(std::span<const Attempt> attempts, const Listener& listener,
                            const std::stop_token& stop) {
  Predictor predictor;
  History& history = predictor.history_;
  std::unordered_map<std::size_t, Pending> open;
  for (const auto& [time, step, index] : steps_of(attempts)) {
    learning::throw_if_stopped(stop);
    const Attempt& attempt = attempts[index];
    Pending& pending = open[index];
    if (step == Step::kSubmit) {
      pending = predictor.prepare(history.describe(attempt.cluster, attempt.descriptors, time));
      history.submit(pending.submission);
      if (open.size() > kMaxOpenAttempts) {
        pending.neighbours = std::vector<Neighbour>{};
      }
      if (listener) {
        listener(index, pending.forecast);
      }
    } else if (step == Step::kStart) {
      history.start(index, pending.submission, time);
    } else {
      const Record record = record_of(attempt, pending.submission, time);
      if (record.runtime_s > 0) {
        predictor.learn(pending, record);
      }
      history.end(index, record);
      open.erase(index);
    }
  }
  return predictor;
}

std::optional<Forecast> Predictor::predict(std::string_view cluster, const Descriptors& job,
                                           Time now) const {
  return prepare(history_.describe(cluster, job, now)).forecast;
}

std::optional<RunningForecast> Predictor::predict_running(std::string_view cluster,
                                                          const Descriptors& job, Time started,
                                                          Time now) const {
  const Submission submission = history_.describe(cluster, job, now);
  const double elapsed_s = std::max(1.0, to_seconds(now - started));
  std::vector<Neighbour> neighbours = neighbours_of(submission, history_, now);
  if (neighbours.empty() && !submission.limit_s) {
    return std::nullopt;
  }
  const Basis basis = neighbours.empty() ? Basis::kLimit : Basis::kSimilarJobs;
  weights_.weigh(neighbours);
  std::erase_if(neighbours, [&](const Neighbour& each) { return each.runtime_s < elapsed_s; });

  // A little weight goes to a Pareto tail, in case the job is unlike any other. Only that is left
  // once the job has run longer than all its neighbours.
  constexpr int kSlices = 10;
  constexpr double kUnlikeWeight = 0.02;
  const double latest_s = std::max(elapsed_s, submission.limit_s.value_or(HUGE_VAL));
  for (int slice = 0; slice < kSlices; ++slice) {
    const double work_s = pareto_quantile(elapsed_s, (slice + 0.5) / kSlices);
    neighbours.push_back({.runtime_s = std::min(work_s, latest_s),
                          .hits_limit = work_s > latest_s,
                          .weight = kUnlikeWeight / kSlices});
  }
  std::ranges::sort(neighbours, {}, &Neighbour::runtime_s);
  double odds = 0;
  for (const Neighbour& neighbour : neighbours) {
    odds += neighbour.hits_limit ? neighbour.weight : -neighbour.weight;
  }
  return RunningForecast{
      basis,
      {runtime_quantile(neighbours, low_.target), runtime_quantile(neighbours, 0.5),
       runtime_quantile(neighbours, high_.target)},
      submission.limit_s ? std::optional{odds > 0} : std::nullopt};
}

}  // namespace fleetpulse::runtime
