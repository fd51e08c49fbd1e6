#include "models/pools/wait_predictor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <queue>
#include <tuple>

#include "base/statistics.h"

namespace fleetpulse::pools {
namespace {

constexpr learning::Key kEveryJob = 1;
constexpr std::size_t kRecentWaits = 20;
/// With fewer starts than this to learn from, the wait in turn is served as it is.
constexpr std::size_t kLeastStarts = 20;
constexpr double kRoundingGpus = 1e-6;
constexpr double kLongestRuntimeS = 365 * to_seconds(kDay);

void move_average(std::optional<double>& average, double value) {
  average = std::lerp(average.value_or(value), value, 0.3);
}

/// A category for each doubling of `amount`.
std::uint8_t trait_of(double amount) {
  const auto whole = static_cast<std::uint32_t>(std::clamp(amount, 0., 1e9));
  return static_cast<std::uint8_t>(
      std::min(static_cast<int>(std::bit_width(whole)), Evidence::kTraitValues - 1));
}

}  // namespace

bool Situation::has_room_for(const Job& job, Demand more) const {
  return job.gpus + load.queue().gpus + more.gpus <= free_gpus + kRoundingGpus;
}

double Situation::wait_in_turn_s(const Job& job, Demand more) const {
  const Demand ahead = more += load.queue();
  const double lacking = job.gpus + ahead.gpus - free_gpus - kRoundingGpus;
  const double release_s = load.seconds_to_release(lacking, now);
  const double beyond_running = lacking - load.held_gpus();
  if (beyond_running <= 0 || ahead.gpus <= kRoundingGpus) {
    return release_s;
  }
  // What running jobs cannot release must come from the jobs ahead, once those have run too.
  const double runtime_s = ahead.gpu_s / ahead.gpus;
  const double at_once = std::min(ahead.gpus, std::max(gpus, job.gpus));
  return std::max(release_s + runtime_s * beyond_running / at_once, runtime_s);
}

void WaitPredictor::Calibration::learn(bool was_below) {
  constexpr double kStep = 0.02;
  // The bounds limit the drift while waits are all alike. A P90 may need much more room upward.
  log_factor = std::clamp(log_factor + kStep * (target - (was_below ? 1 : 0)), -2., 4.);
}

const WaitPredictor::Recent& WaitPredictor::recent(learning::Key group) const {
  static const Recent none;
  const auto found = recent_.find(group);
  return found == recent_.end() ? none : found->second;
}

double WaitPredictor::usual_runtime_s(const Job& job) const {
  const double limit_s = std::min(job.limit_s.value_or(kLongestRuntimeS), kLongestRuntimeS);
  const double unlike_any_s =
      job.limit_s ? limit_s : recent(kEveryJob).runtime_s.value_or(to_seconds(kHour));
  return std::min(recent(job.same_request()).runtime_s.value_or(unlike_any_s), limit_s);
}

WaitPredictor::Assessment WaitPredictor::assess(const Job& job, const Situation& pool,
                                                double waited_s) const {
  const Load& load = pool.load;
  const double lacking = job.gpus - pool.free_gpus - kRoundingGpus;
  const Room unless_for_all = lacking <= 0 ? Room::kOnlyByPassing : Room::kNone;
  Assessment result{.room = pool.has_room_for(job) ? Room::kForAll : unless_for_all,
                    .in_turn_s = pool.wait_in_turn_s(job)};

  using Seconds = std::optional<double>;
  const auto oldest = [&](const Load::Group& group) {
    return group.waiting_since.empty()
               ? Seconds{}
               : Seconds{to_seconds(pool.now - *group.waiting_since.begin())};
  };
  const auto latest = [](const Recent& group) {
    return group.waits_s.empty() ? Seconds{} : Seconds{group.waits_s.back()};
  };
  const learning::Key size = job.same_size();
  const learning::Key request = job.same_request();
  const Load::Group& of_user = load.group(job.user);
  const Load::Group& of_size = load.group(size);
  const Load::Group& of_request = load.group(request);
  const Recent& like = recent(request);
  const Recent& as_large = recent(size);
  const auto at_pace = [&](const Load::Group& group, const Recent& past) {
    const auto ahead = static_cast<double>(group.waiting_since.size());
    return past.start_interval_s && ahead > 0
               ? Seconds{waited_s + (ahead + 1) * *past.start_interval_s}
               : Seconds{};
  };
  const std::array<Seconds, Evidence::kEstimates> estimates{
      waited_s + result.in_turn_s,
      waited_s + load.seconds_to_release(lacking, pool.now),
      of_user.ends.empty() ? Seconds{} : waited_s + to_seconds(*of_user.ends.begin() - pool.now),
      at_pace(of_request, like),
      at_pace(of_size, as_large),
      oldest(of_request),
      oldest(of_size),
      latest(like),
      like.median_wait_s,
      latest(recent(job.user)),
      latest(as_large),
      as_large.median_wait_s};
  std::ranges::transform(estimates, result.evidence.estimates.begin(), [](const Seconds& wait_s) {
    return wait_s ? std::optional{static_cast<std::int8_t>(bin_of(*wait_s))} : std::nullopt;
  });
  const std::optional<Time>& last_start = recent(kEveryJob).last_start;
  result.evidence.traits = {
      static_cast<std::uint8_t>(job.size_class() % Evidence::kTraitValues),
      trait_of(job.limit_s.value_or(0) / to_seconds(kMinute)),
      trait_of(static_cast<double>(of_user.waiting_since.size())),
      trait_of(static_cast<double>(of_user.ends.size())),
      trait_of(pool.free_gpus / std::max(job.gpus, kRoundingGpus)),
      trait_of(to_seconds(pool.now - last_start.value_or(pool.now)) / to_seconds(kMinute))};
  return result;
}

runtime::Quantiles WaitPredictor::quantiles_of(const Assessment& job, double waited_s) const {
  const Learned& learned = by_room_[static_cast<std::size_t>(job.room)];
  if (learned.starts < kLeastStarts) {
    return {std::round(job.in_turn_s / kInTurnSpread), std::round(job.in_turn_s),
            std::round(job.in_turn_s * kInTurnSpread)};
  }
  const auto [p10, p50, p90] = learned.hazards.quantiles(job.evidence, waited_s);
  // Nothing has been learned of the bins beyond the longest wait.
  const double most_s = std::max({longest_wait_s_, kInTurnSpread * job.in_turn_s, waited_s});
  const auto left = [&](double wait_s) { return std::min(wait_s - waited_s, most_s); };
  return {std::round(std::min(left(p10) * std::exp(learned.p10.log_factor), left(p50))),
          std::round(left(p50)),
          std::round(std::max(left(p90) * std::exp(learned.p90.log_factor), left(p50)))};
}

runtime::Quantiles WaitPredictor::predict(const Job& job, const Situation& pool,
                                          double waited_s) const {
  return quantiles_of(assess(job, pool, waited_s), waited_s);
}

/// One pass over a pool's history.
class WaitPredictor::Replay {
 public:
  Replay(std::span<const Passage> passages, double gpus, std::vector<Outcome>* outcomes)
      : passages_(passages), open_(passages.size()), gpus_(gpus), outcomes_(outcomes) {}

  WaitPredictor run() && {
    Time last = kDistantPast;
    for (std::size_t index = 0; index < passages_.size(); ++index) {
      const auto& [job, submitted, started, left] = passages_[index];
      const Time first = started ? std::min(submitted.value_or(*started), *started) : *submitted;
      steps_.emplace(first, submitted ? Step::kSubmit : Step::kStart, index);
      last = std::max({last, started.value_or(first), left.value_or(first)});
    }
    while (!steps_.empty() && std::get<Time>(steps_.top()) <= last) {
      const auto [time, step, index] = steps_.top();
      steps_.pop();
      now_ = time;
      take(step, index);
    }
    return std::move(predictor_);
  }

 private:
  /// At one instant submissions come before starts, so that none sees a wait of that instant.
  enum class Step : std::uint8_t { kLeave, kOverrun, kSubmit, kStart, kPassBin, kPassP90 };
  enum class Stage : std::uint8_t { kAbsent, kWaiting, kRunning };

  struct Open {
    Stage stage = Stage::kAbsent;
    int bin = 0;  ///< The first bin of its wait that has not been learned from.
    Time since;   ///< When the stage began.
    Time expected_end;
    double runtime_s = 0;
    Assessment assessment;
    Outcome outcome;
  };

  void take(Step step, std::size_t index) {
    const Stage stage = open_[index].stage;
    if (step == Step::kSubmit) {
      submit(index);
    } else if (step == Step::kStart) {
      start(index);
    } else if (step == Step::kLeave) {
      leave(index);
    } else if (step == Step::kPassBin && stage == Stage::kWaiting) {
      learn_bin(open_[index], /*started=*/false);
      await_end_of_bin(index);
    } else if (step == Step::kPassP90 && stage == Stage::kWaiting) {
      learned_for(open_[index]).p90.learn(/*was_below=*/false);  // The start may be days away.
    } else if (step == Step::kOverrun && stage == Stage::kRunning) {
      postpone_end(index);
    }
  }

  void submit(std::size_t index) {
    const auto& [job, submitted, started, left] = passages_[index];
    Open& open = open_[index];
    open = {
        .stage = Stage::kWaiting,
        .since = now_,
        .runtime_s = predictor_.usual_runtime_s(job),
        .assessment = predictor_.assess(job, {load_, now_, gpus_, gpus_ - load_.held_gpus()}, 0)};
    open.outcome = {
        .predicted_s = predictor_.quantiles_of(open.assessment, 0),
        .recent_median_s =
            predictor_.recent(job.same_size())
                .median_wait_s.value_or(predictor_.recent(kEveryJob).median_wait_s.value_or(0))};
    load_.add_waiting(job, now_, open.runtime_s);
    await_end_of_bin(index);
    steps_.emplace(now_ + from_seconds(open.outcome.predicted_s.p90), Step::kPassP90, index);
    if (started || left) {
      steps_.emplace(std::max(started ? *started : *left, now_),
                     started ? Step::kStart : Step::kLeave, index);
    }
  }

  void await_end_of_bin(std::size_t index) {
    if (const Open& open = open_[index]; open.bin + 1 < kWaitBins) {
      steps_.emplace(open.since + from_seconds(bin_start_s(open.bin + 1)), Step::kPassBin, index);
    }
  }

  Learned& learned_for(const Open& open) {
    return predictor_.by_room_[static_cast<std::size_t>(open.assessment.room)];
  }

  void learn_bin(Open& open, bool started) {
    learned_for(open).hazards.learn(open.assessment.evidence, open.bin++, started);
  }

  void learn_wait(const Job& job, Open& open) {
    const double wait_s = to_seconds(now_ - open.since);
    learn_bin(open, /*started=*/true);
    ++learned_for(open).starts;
    // Whole seconds tie often, and a tie says that the quantile is neither too high nor too low.
    const runtime::Quantiles& predicted_s = open.outcome.predicted_s;
    if (wait_s != predicted_s.p10) {
      learned_for(open).p10.learn(wait_s < predicted_s.p10);
    }
    if (predicted_s.p90 > 0 && wait_s <= predicted_s.p90) {
      learned_for(open).p90.learn(/*was_below=*/true);
    }
    predictor_.longest_wait_s_ = std::max(predictor_.longest_wait_s_, wait_s);
    open.outcome.actual_s = wait_s;
    if (outcomes_ != nullptr) {
      outcomes_->push_back(open.outcome);
    }
    for (const learning::Key group : {kEveryJob, job.user, job.same_size(), job.same_request()}) {
      Recent& recent = predictor_.recent_[group];
      if (recent.waits_s.size() == kRecentWaits) {
        recent.waits_s.erase(recent.waits_s.begin());
      }
      recent.waits_s.push_back(wait_s);
      recent.median_wait_s = median(recent.waits_s);
      if (recent.last_start > open.since) {
        move_average(recent.start_interval_s, to_seconds(now_ - *recent.last_start));
      }
      recent.last_start = now_;
    }
  }

  void start(std::size_t index) {
    const Passage& passage = passages_[index];
    Open& open = open_[index];
    if (open.stage == Stage::kWaiting) {
      load_.remove_waiting(passage.job, open.since, open.runtime_s);
      learn_wait(passage.job, open);
    }
    open.stage = Stage::kRunning;
    open.since = now_;
    expect_end(index, predictor_.usual_runtime_s(passage.job));
    gpus_ = std::max(gpus_, load_.held_gpus());
    if (passage.left) {
      steps_.emplace(std::max(*passage.left, now_), Step::kLeave, index);
    }
  }

  void expect_end(std::size_t index, double runtime_s) {
    Open& open = open_[index];
    open.expected_end = open.since + from_seconds(runtime_s);
    load_.add_running(passages_[index].job, open.expected_end);
    steps_.emplace(open.expected_end + kMinute, Step::kOverrun, index);
  }

  /// A job that outlasts its expected end is expected to run as long again, or to its limit.
  void postpone_end(std::size_t index) {
    const Job& job = passages_[index].job;
    const double elapsed_s = to_seconds(now_ - open_[index].since);
    load_.remove_running(job, open_[index].expected_end);
    expect_end(index,
               job.limit_s > elapsed_s ? std::min(*job.limit_s, 2 * elapsed_s) : 2 * elapsed_s);
  }

  void leave(std::size_t index) {
    const Job& job = passages_[index].job;
    Open& open = open_[index];
    if (open.stage == Stage::kWaiting) {
      load_.remove_waiting(job, open.since, open.runtime_s);
    } else {
      load_.remove_running(job, open.expected_end);
      for (const learning::Key group : {kEveryJob, job.same_request()}) {
        move_average(predictor_.recent_[group].runtime_s, to_seconds(now_ - open.since));
      }
    }
    open.stage = Stage::kAbsent;
  }

  using TimedStep = std::tuple<Time, Step, std::size_t>;

  std::span<const Passage> passages_;
  std::vector<Open> open_;
  double gpus_;
  std::vector<Outcome>* outcomes_;
  std::priority_queue<TimedStep, std::vector<TimedStep>, std::greater<>> steps_;
  Time now_;
  Load load_;
  WaitPredictor predictor_;
};

WaitPredictor WaitPredictor::replay(std::span<const Passage> passages, double gpus,
                                    std::vector<Outcome>* outcomes) {
  return Replay{passages, gpus, outcomes}.run();
}

}  // namespace fleetpulse::pools
