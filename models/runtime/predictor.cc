#include "models/runtime/predictor.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "models/learning/cancellation.h"

namespace fleetpulse::runtime {
namespace {

/// Bounds the memory of a replay: beyond this many open attempts, one is scored but not studied.
constexpr std::size_t kMaxOpenLessons = 2000;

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
          .ran_its_course = attempt.is_first && ended_by_itself};
}

}  // namespace

/// What was said of an attempt at its submission, until it ends.
struct Predictor::Pending {
  Submission submission;
  std::vector<Precedent> precedents;
  std::optional<Forecast> forecast;
  double own_median_s = 0;  ///< The precedents', whichever was served.
  std::optional<double> last_two_s;
};

void Predictor::Level::learn(bool was_below) {
  constexpr double kStep = 0.005;
  constexpr double kEdge = 0.001;
  share = std::clamp(share + kStep * (target - (was_below ? 1 : 0)), kEdge, 1 - kEdge);
}

Predictor::Pending Predictor::prepare(const Submission& job) const {
  Pending pending{.submission = job,
                  .precedents = precedents_of(job, history_, job.time),
                  .last_two_s = history_.last_two_s(job)};
  std::vector<Precedent>& precedents = pending.precedents;
  if (precedents.empty()) {
    if (job.limit_s) {
      // With nothing to go on, any share of the limit is as likely as another.
      pending.forecast = {Basis::kLimit, {0.1 * *job.limit_s, 0.5 * *job.limit_s, *job.limit_s}};
    }
    return pending;
  }
  credence_.weigh(precedents);
  pending.own_median_s = runtime_quantile(precedents, 0.5);
  const bool by_rule = serves_last_two() && pending.last_two_s > 0;
  const double median_s = by_rule ? *pending.last_two_s : pending.own_median_s;
  const Quantiles runtime_s{std::min(median_s, runtime_quantile(precedents, low_.share)), median_s,
                            std::max(median_s, runtime_quantile(precedents, high_.share))};
  // Steering may only make the limit safer, since most of its misses can never be seen.
  const double work_s = work_quantile(precedents, std::max(safe_.share, safe_.target));
  pending.forecast = {by_rule ? Basis::kLastTwo : Basis::kSimilarJobs, runtime_s,
                      as_limit(std::max(work_s, runtime_s.p90))};
  return pending;
}

void Predictor::learn(Pending& pending, const Record& record) {
  constexpr double kLeadMemory = 0.998;  // The last 500 outcomes or so.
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
    lead_ = kLeadMemory * lead_ + accuracy(pending.own_median_s, actual_s) -
            accuracy(*pending.last_two_s, actual_s);
  }
  if (!pending.precedents.empty()) {
    credence_.learn(pending.precedents, actual_s);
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
      if (open.size() > kMaxOpenLessons) {
        pending.precedents = std::vector<Precedent>{};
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

std::optional<Outlook> Predictor::outlook(std::string_view cluster, const Descriptors& job,
                                          Time started, Time now) const {
  const Submission submission = history_.describe(cluster, job, now);
  const double elapsed_s = std::max(1.0, to_seconds(now - started));
  std::vector<Precedent> precedents = precedents_of(submission, history_, now);
  if (precedents.empty() && !submission.limit_s) {
    return std::nullopt;
  }
  const Basis basis = precedents.empty() ? Basis::kLimit : Basis::kSimilarJobs;
  credence_.weigh(precedents);
  std::erase_if(precedents, [&](const Precedent& each) { return each.runtime_s < elapsed_s; });

  // A little weight is kept for the job being unlike any other. It is all there is once the job
  // has outlasted its precedents.
  constexpr int kSlices = 10;
  constexpr double kUnlikeWeight = 0.02;
  const double latest_s = std::max(elapsed_s, submission.limit_s.value_or(HUGE_VAL));
  for (int slice = 0; slice < kSlices; ++slice) {
    const double work_s = outlasting_quantile(elapsed_s, (slice + 0.5) / kSlices);
    precedents.push_back({.runtime_s = std::min(work_s, latest_s),
                          .hits_limit = work_s > latest_s,
                          .weight = kUnlikeWeight / kSlices});
  }
  std::ranges::sort(precedents, {}, &Precedent::runtime_s);
  double odds = 0;
  for (const Precedent& precedent : precedents) {
    odds += precedent.hits_limit ? precedent.weight : -precedent.weight;
  }
  return Outlook{basis,
                 {runtime_quantile(precedents, low_.target), runtime_quantile(precedents, 0.5),
                  runtime_quantile(precedents, high_.target)},
                 submission.limit_s ? std::optional{odds > 0} : std::nullopt};
}

}  // namespace fleetpulse::runtime
