#include "models/runtime/predictor.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <queue>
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

/// Positions in `Predictor::levels_`.
enum Bound : std::uint8_t { kP10, kP90, kSafeLimit };

/// The log of the work that the neighbours lead one to expect.
double log_mean_work(std::span<const Neighbour> neighbours) {
  double mean_s = 0;
  for (const Neighbour& neighbour : neighbours) {
    mean_s += neighbour.weight * neighbour.work_s;
  }
  return std::log(mean_s);
}

/// Neighbours are too few to show the far tail. There, a quarter as many jobs run twice as long.
double upper_bound_s(double (*quantile)(std::span<const Neighbour>, double),
                     std::span<const Neighbour> neighbours, double level) {
  constexpr double kLastShownLevel = 0.98;
  const double shown = std::min(level, kLastShownLevel);
  return quantile(neighbours, shown) * std::sqrt((1 - shown) / (1 - level));
}

}  // namespace

/// What was predicted for an attempt at its submission. Kept until the attempt ends.
struct Predictor::Pending {
  Submission submission;
  std::vector<Neighbour> neighbours;
  std::optional<Forecast> forecast;
  double own_median_s = 0;  ///< The neighbours' P50, even if the last-two rule served.
  std::optional<double> last_two_s;
  int size_class = 0;
  double log_work = 0;
  std::map<Bound, double> open_bounds_s;  ///< Those that the attempt has not yet outlasted.
};

// Stopping a long job wastes more than stopping a short one, so of the misses that the safe limit
// is allowed, fewer go to jobs that are expected to be longer than is usual for their size.
double Predictor::caution_for(const Pending& pending) const {
  constexpr double kLeast = -1;
  constexpr double kMost = 3;
  const auto usual = usual_log_work_.find(pending.size_class);
  return usual == usual_log_work_.end()
             ? 0
             : std::clamp((pending.log_work - usual->second) / 2, kLeast, kMost);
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
  pending.own_median_s = typical_runtime(neighbours);
  const bool by_rule = serves_last_two() && pending.last_two_s > 0;
  const double median_s = by_rule ? *pending.last_two_s : pending.own_median_s;
  pending.size_class = size_class_of(job.gpus);
  pending.log_work = log_mean_work(neighbours);
  const auto level = [&](Bound bound) { return levels_[bound].level(pending.size_class); };
  const double longest_s = std::max(job.limit_s.value_or(HUGE_VAL), neighbours.back().runtime_s);
  const Quantiles runtime_s{
      std::min(median_s, runtime_quantile(neighbours, level(kP10))), median_s,
      std::max(median_s,
               std::min(longest_s, upper_bound_s(runtime_quantile, neighbours, level(kP90))))};
  const double safe_level = levels_[kSafeLimit].level(pending.size_class, caution_for(pending));
  const double safe_limit_s =
      std::max(as_limit(upper_bound_s(work_quantile, neighbours, safe_level)),
               whole_minutes_s(runtime_s.p90));
  pending.forecast = {by_rule ? Basis::kLastTwo : Basis::kSimilarJobs, runtime_s, safe_limit_s};
  pending.open_bounds_s = {
      {kP10, runtime_s.p10}, {kP90, runtime_s.p90}, {kSafeLimit, safe_limit_s}};
  return pending;
}

void Predictor::learn(Pending& pending, const Record& record) {
  constexpr double kMarginDecay = 0.998;  // The last 500 outcomes or so.
  const double actual_s = record.runtime_s;
  Outcome& outcome = outcomes_.emplace_back(Outcome{.actual_s = actual_s,
                                                    .gpus = record.submission.gpus,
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
  for (const auto& [bound, bound_s] : pending.open_bounds_s) {
    const bool was_covered = actual_s <= bound_s;
    // A job that its own limit stopped first does not show whether the safe limit was enough.
    if (bound != kSafeLimit || !was_covered || record.state != EndState::kTimeout) {
      levels_[bound].learn(pending.size_class, was_covered);
    }
  }
  constexpr double kUsualStep = 0.005;
  double& usual = usual_log_work_.try_emplace(pending.size_class, pending.log_work).first->second;
  usual += kUsualStep * (pending.log_work - usual);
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
  // A bound counts as missed as soon as its attempt outlasts it. Waiting for the end would bring
  // the news of the longest jobs last.
  using Expiry = std::tuple<double, std::size_t, Bound>;
  std::priority_queue<Expiry, std::vector<Expiry>, std::greater<>> expiries;
  for (const auto& [time, step, index] : steps_of(attempts)) {
    learning::throw_if_stopped(stop);
    const double now_s = to_seconds(time.time_since_epoch());
    for (; !expiries.empty() && std::get<double>(expiries.top()) < now_s; expiries.pop()) {
      const auto& [expiry_s, outlasting, bound] = expiries.top();
      if (const auto found = open.find(outlasting); found != open.end()) {
        found->second.open_bounds_s.erase(bound);
        predictor.levels_[bound].learn(found->second.size_class, false);
      }
    }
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
      for (const auto& [bound, bound_s] : pending.open_bounds_s) {
        expiries.emplace(now_s + bound_s, index, bound);
      }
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
  return RunningForecast{basis,
                         {runtime_quantile(neighbours, 0.1), runtime_quantile(neighbours, 0.5),
                          runtime_quantile(neighbours, 0.9)},
                         submission.limit_s ? std::optional{odds > 0} : std::nullopt};
}

}  // namespace fleetpulse::runtime
