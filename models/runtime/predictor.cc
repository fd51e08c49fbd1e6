#include "models/runtime/predictor.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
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
enum Bound : std::uint8_t { kP10, kP90, kSafeLimit, kRunningP10, kRunningP90 };

/// A bound that was predicted for an attempt, to be checked against its runtime.
struct Check {
  Bound bound{};
  Stratum stratum;
  double bound_s = 0;
  bool is_outlasted = false;
};

Stratum running_stratum(double gpus, double elapsed_s) {
  return {size_class_of(gpus), length_class_of(elapsed_s)};
}

double mean_work_s(std::span<const Neighbour> neighbours) {
  double mean_s = 0;
  for (const Neighbour& neighbour : neighbours) {
    mean_s += neighbour.weight * neighbour.work_s;
  }
  return mean_s;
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
  double work_s = 0;  ///< The neighbours' mean.
  std::vector<Check> checks;
  std::vector<Quantiles> while_running_s;  ///< What probes predicted.
};

// Stopping a long job wastes more than stopping a short one. A job that is expected to be twice as
// long as the mean for its size gets half the odds of a miss.
double Predictor::caution_for(int size_class, double work_s) const {
  constexpr double kMost = 3;
  const auto usual = usual_work_s_.find(size_class);
  return usual == usual_work_s_.end() ? 0
                                      : std::clamp(std::log(work_s / usual->second), 0.0, kMost);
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
  pending.work_s = mean_work_s(neighbours);
  const Stratum stratum{size_class_of(job.gpus),
                        length_class_of(runtime_quantile(neighbours, 0.9))};
  Stratum cautious = stratum;
  cautious.caution = caution_for(stratum.size_class, pending.work_s);
  const auto level = [&](Bound bound) { return levels_[bound].level(stratum); };
  const double longest_s = std::max(job.limit_s.value_or(HUGE_VAL), neighbours.back().runtime_s);
  const Quantiles runtime_s{
      std::min(median_s, runtime_quantile(neighbours, level(kP10))), median_s,
      std::max(median_s,
               std::min(longest_s, upper_bound_s(runtime_quantile, neighbours, level(kP90))))};
  const double safe_level = levels_[kSafeLimit].level(cautious);
  const double safe_limit_s =
      std::max(as_limit(upper_bound_s(work_quantile, neighbours, safe_level)),
               whole_minutes_s(runtime_s.p90));
  pending.forecast = {by_rule ? Basis::kLastTwo : Basis::kSimilarJobs, runtime_s, safe_limit_s};
  pending.checks = {{kP10, stratum, runtime_s.p10},
                    {kP90, stratum, runtime_s.p90},
                    {kSafeLimit, cautious, safe_limit_s}};
  return pending;
}

void Predictor::learn(Pending& pending, const Record& record) {
  constexpr double kMarginDecay = 0.998;  // The last 500 outcomes or so.
  const double actual_s = record.runtime_s;
  Outcome& outcome = outcomes_.emplace_back(Outcome{.actual_s = actual_s,
                                                    .gpus = record.submission.gpus,
                                                    .limit_s = record.submission.limit_s,
                                                    .last_two_s = pending.last_two_s});
  for (const Quantiles& predicted_s : pending.while_running_s) {
    ++outcome.finishes_predicted;
    outcome.finishes_in_interval += predicted_s.p10 <= actual_s && actual_s <= predicted_s.p90;
  }
  for (const auto& [bound, stratum, bound_s, is_outlasted] : pending.checks) {
    const bool was_covered = actual_s <= bound_s;
    // A job that its own limit stopped first does not show whether the safe limit was enough. A
    // running job that ends exactly at its P10, as at a limit, does not show that it was too late.
    const bool is_moot = bound == kSafeLimit ? was_covered && record.state == EndState::kTimeout
                                             : bound == kRunningP10 && actual_s == bound_s;
    if (!is_outlasted && !is_moot) {
      levels_[bound].learn(stratum, was_covered);
    }
  }
  if (!pending.forecast) {
    return;
  }
  outcome.predicted_s = pending.forecast->runtime_s;
  outcome.safe_limit_s = pending.forecast->safe_limit_s;
  if (!outcome.safe_limit_s) {
    return;
  }
  constexpr double kUsualStep = 0.005;
  double& usual_s =
      usual_work_s_.try_emplace(size_class_of(outcome.gpus), pending.work_s).first->second;
  usual_s += kUsualStep * (pending.work_s - usual_s);
  if (pending.last_two_s) {
    accuracy_margin_ = kMarginDecay * accuracy_margin_ + accuracy(pending.own_median_s, actual_s) -
                       accuracy(*pending.last_two_s, actual_s);
  }
  if (!pending.neighbours.empty()) {
    weights_.learn(pending.neighbours, actual_s);
  }
}

/// One pass over attempts, which are named by their positions. Calls come in time order.
class Predictor::Replay {
 public:
  Replay(std::span<const Attempt> attempts, Predictor& predictor)
      : attempts_(attempts), predictor_(predictor), history_(predictor.history_) {}

  /// A bound counts as missed as soon as its attempt outlasts it. Waiting for the end would bring
  /// the news of the longest jobs last.
  void advance_to(Time now) {
    while (!alarms_.empty() && std::get<double>(alarms_.top()) < seconds_of(now)) {
      const auto [time_s, index, position] = alarms_.top();
      alarms_.pop();
      if (!open_.contains(index)) {
        continue;
      }
      if (position == kProbe) {
        probe(index, time_s - seconds_of(attempts_[index].started));
      } else {
        Check& check = open_[index].checks[position];
        check.is_outlasted = true;
        predictor_.levels_[check.bound].learn(check.stratum, false);
      }
    }
  }

  const std::optional<Forecast>& submit(std::size_t index, Time now) {
    const Attempt& attempt = attempts_[index];
    Pending& pending = open_[index] =
        predictor_.prepare(history_.describe(attempt.cluster, attempt.descriptors, now));
    history_.submit(pending.submission);
    if (open_.size() > kMaxOpenAttempts) {
      pending.neighbours = std::vector<Neighbour>{};
    }
    return pending.forecast;
  }

  // A probe costs as much as a prediction, so after the first attempts only a sample is probed. The
  // first probes of successive attempts are spread evenly over one step.
  void start(std::size_t index, Time now) {
    constexpr std::size_t kAllProbed = 500;
    constexpr std::size_t kThenOneIn = 13;
    constexpr double kEarliestProbeS = 30;
    history_.start(index, open_[index].submission, now);
    watch_checks_from(0, index);
    ++starts_;
    if (starts_ <= kAllProbed || starts_ % kThenOneIn == 0) {
      const double phase = std::fmod(static_cast<double>(starts_) * std::numbers::phi, 1);
      set_alarm(index, kEarliestProbeS * std::pow(kProbeStep, phase), kProbe);
    }
  }

  void end(std::size_t index, Time now) {
    Pending& pending = open_[index];
    const Record record = record_of(attempts_[index], pending.submission, now);
    if (record.runtime_s > 0) {
      predictor_.learn(pending, record);
    }
    history_.end(index, record);
    open_.erase(index);
  }

 private:
  /// When, for which attempt, and the position of its check or else kProbe.
  using Alarm = std::tuple<double, std::size_t, std::size_t>;
  static constexpr std::size_t kProbe = SIZE_MAX;
  static constexpr double kProbeStep = 4;

  static double seconds_of(Time time) { return to_seconds(time.time_since_epoch()); }

  void set_alarm(std::size_t index, double elapsed_s, std::size_t position) {
    alarms_.emplace(seconds_of(attempts_[index].started) + elapsed_s, index, position);
  }

  void watch_checks_from(std::size_t first, std::size_t index) {
    const std::vector<Check>& checks = open_[index].checks;
    for (std::size_t position = first; position < checks.size(); ++position) {
      set_alarm(index, checks[position].bound_s, position);
    }
  }

  /// Asks when a running attempt will end, as a user might, so that the answer can be checked.
  void probe(std::size_t index, double elapsed_s) {
    const Attempt& attempt = attempts_[index];
    const auto forecast =
        predictor_.predict_running(attempt.cluster, attempt.descriptors, attempt.started,
                                   attempt.started + from_seconds(elapsed_s));
    if (forecast && forecast->basis == Basis::kSimilarJobs) {
      Pending& pending = open_[index];
      const Stratum stratum = running_stratum(pending.submission.gpus, elapsed_s);
      const std::size_t first = pending.checks.size();
      pending.checks.push_back({kRunningP10, stratum, forecast->runtime_s.p10});
      pending.checks.push_back({kRunningP90, stratum, forecast->runtime_s.p90});
      pending.while_running_s.push_back(forecast->runtime_s);
      watch_checks_from(first, index);
    }
    set_alarm(index, kProbeStep * elapsed_s, kProbe);
  }

  std::span<const Attempt> attempts_;
  Predictor& predictor_;
  History& history_;
  std::unordered_map<std::size_t, Pending> open_;
  std::priority_queue<Alarm, std::vector<Alarm>, std::greater<>> alarms_;
  std::size_t starts_ = 0;
};

Predictor Predictor::replay(std::span<const Attempt> attempts, const Listener& listener,
                            const std::stop_token& stop) {
  Predictor predictor;
  Replay replay{attempts, predictor};
  for (const auto& [time, step, index] : steps_of(attempts)) {
    learning::throw_if_stopped(stop);
    replay.advance_to(time);
    if (step == Step::kSubmit) {
      const std::optional<Forecast>& forecast = replay.submit(index, time);
      if (listener) {
        listener(index, forecast);
      }
    } else if (step == Step::kStart) {
      replay.start(index, time);
    } else {
      replay.end(index, time);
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
  const Stratum stratum = running_stratum(submission.gpus, elapsed_s);
  const double median_s = runtime_quantile(neighbours, 0.5);
  const double early_s = runtime_quantile(neighbours, levels_[kRunningP10].level(stratum));
  const double late_s =
      std::min(std::max(latest_s, neighbours.back().runtime_s),
               upper_bound_s(runtime_quantile, neighbours, levels_[kRunningP90].level(stratum)));
  return RunningForecast{basis,
                         {std::min(early_s, median_s), median_s, std::max(late_s, median_s)},
                         submission.limit_s ? std::optional{odds > 0} : std::nullopt};
}

}  // namespace fleetpulse::runtime
