#include "models/routing/simulation.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "models/pools/find_hardware.h"
#include "models/throughput/advice.h"
#include "models/throughput/learner.h"
#include "models/throughput/regret.h"

namespace fleetpulse::routing {
namespace {

using share::JobId;
using share::TraceJob;
using throughput::Sample;

/// A pool that a job could go to.
struct Destination {
  std::size_t pool = 0;
  Sample as_run;                   ///< The job there, with its measured rate, or 0 if it has none.
  std::optional<double> slowdown;  ///< Absent in the pool of the job's own hardware.
  double wait_s = 0;
  double believed_cost = 0;
};

/// Where jobs can run, and how fast.
class Destinations {
 public:
  Destinations(const Routing& routing, const HardwareCatalog& catalog)
      : routing_(routing), measured_(routing.measured, catalog) {}

  Sample as_run(const TraceJob& job, const std::string& hardware) const {
    Sample sample{.cluster = routing_.cluster, .job = job.name, .descriptors = job.descriptors};
    sample.descriptors.hardware = hardware;
    sample.throughput = measured_.of(sample).value_or(0);
    return sample;
  }

  /// The pool of the job's own hardware comes first, so that it wins a tie.
  std::vector<Destination> among(std::span<const PoolSize> sizes, const TraceJob& job) const {
    const std::string& hardware = job.descriptors.hardware;
    const Sample real = as_run(job, hardware);
    const auto own = fleetpulse::pools::find_hardware(
        sizes, hardware.empty() ? routing_.untyped_hardware : hardware, &PoolSize::hardware);
    std::vector<Destination> all;
    for (std::size_t pool = 0; pool < sizes.size(); ++pool) {
      if (*job.descriptors.gpus > sizes[pool].gpus) {
        continue;
      }
      if (std::cmp_equal(pool, own - sizes.begin())) {
        all.insert(all.begin(), Destination{pool, real});
      } else if (real.throughput > 0) {
        if (const Sample moved = as_run(job, sizes[pool].hardware); moved.throughput > 0) {
          all.push_back({pool, moved, real.throughput / moved.throughput});
        }
      }
    }
    // A job that a scenario added never ran anywhere, so it has no type to keep to.
    if (all.empty() && job.name.empty() && !sizes.empty()) {
      const auto largest = std::ranges::max_element(sizes, {}, &PoolSize::gpus);
      if (*job.descriptors.gpus <= largest->gpus) {
        all.push_back({static_cast<std::size_t>(largest - sizes.begin()), real});
      }
    }
    return all;
  }

 private:
  const Routing& routing_;
  throughput::MeasuredRates measured_;
};

/// What a route believes of jobs' speeds, from the attempts that it has been told of.
class Beliefs {
 public:
  Beliefs(Route route, const HardwareCatalog& catalog)
      : route_(route), catalog_(catalog), learner_(catalog, throughput::Intervals::kUncalibrated) {}

  void learn(const Sample& attempt) {
    if (route_ == Route::kPredicted) {
      learner_.add(attempt);
    } else if (route_ == Route::kTable && throughput::is_usable(attempt)) {
      runs_.push_back(throughput::make_run(attempt, catalog_));
    }
  }

  /// The job's rate at each destination, or 0 where the route has no idea.
  std::vector<double> rates(std::span<const Destination> destinations) {
    if (route_ == Route::kPredicted) {
      return predicted_rates(destinations);
    }
    std::vector<double> rates;
    for (const Destination& each : destinations) {
      rates.push_back(route_ == Route::kOracle  ? each.as_run.throughput
                      : route_ == Route::kTable ? looked_up_rate(each.as_run)
                                                : 1);
    }
    return rates;
  }

 private:
  double looked_up_rate(const Sample& job) {
    // Renewing at each twentieth of growth keeps the table fresh at a constant cost per run.
    if (runs_.size() > tabulated_runs_ + tabulated_runs_ / 20) {
      table_ = throughput::LookupTable::learn(runs_);
      tabulated_runs_ = runs_.size();
    }
    return std::exp(table_.log_rate(throughput::make_setup(job, catalog_)).value_or(-HUGE_VAL));
  }

  std::vector<double> predicted_rates(std::span<const Destination> destinations) {
    learner_.train_if_due();
    const Sample& job = destinations.front().as_run;
    throughput::Request request{.workload = throughput::workload_key(job), .job = job.descriptors};
    for (const Destination& each : destinations) {
      request.candidates.push_back({.differences = {.hardware = each.as_run.descriptors.hardware}});
    }
    const throughput::Advice advice =
        throughput::advise(request, learner_.model(), learner_.runs_of(request.workload), catalog_);
    std::vector<double> rates(destinations.size());
    for (const throughput::Option& option : advice.options) {
      rates[option.candidate] = option.throughput ? option.throughput->p50 : 0;
    }
    return rates;
  }

  Route route_;
  const HardwareCatalog& catalog_;
  throughput::Learner learner_;
  std::vector<throughput::Run> runs_;
  std::size_t tabulated_runs_ = 0;
  throughput::LookupTable table_;
};

class SimulatedRouter final : public share::Dispatcher {
 public:
  SimulatedRouter(std::span<TraceJob> trace, const Routing& routing, const HardwareCatalog& catalog)
      : trace_(trace),
        routing_(routing),
        catalog_(catalog),
        destinations_(routing, catalog),
        beliefs_(routing.route, catalog),
        background_(routing.background),
        pool_of_(trace.size()) {}

  std::size_t dispatch(JobId id, std::span<const double> spare_gpus) override {
    TraceJob& job = trace_[id];
    learn_background_before(job.submitted);
    std::vector<Destination> choice = destinations_.among(routing_.pools, job);
    const std::size_t first_pool = choice.front().pool;
    const bool can_stay = !choice.front().slowdown;
    const bool can_move = choice.back().slowdown.has_value();
    movable_jobs_ += can_move ? 1 : 0;
    if (!can_move || (can_stay && routing_.route == Route::kAsked)) {
      return pool_of_[id] = first_pool;
    }
    estimate_waits(choice, *job.descriptors.gpus, spare_gpus);
    if (!rank(choice, job.submitted) && can_stay) {
      return pool_of_[id] = first_pool;
    }
    const Destination& chosen =
        *first_worth_its_wait(choice, &Destination::wait_s, routing_.max_extra_wait_s);
    if (chosen.slowdown) {
      ++moved_jobs_;
      move_job(job, chosen, *chosen.slowdown);
    }
    return pool_of_[id] = chosen.pool;
  }

  void note_finish(JobId id, Time now) override {
    learn_background_before(now);
    const TraceJob& job = trace_[id];
    Sample ran = destinations_.as_run(job, job.descriptors.hardware);
    ran.time = now;
    beliefs_.learn(ran);
    finished_gpus_ += *job.descriptors.gpus;
    finished_gpu_s_ += *job.descriptors.gpus * to_seconds(job.runtime);
  }

  RoutedOutcome outcome_of(const share::Replay& replay) const {
    RoutedOutcome outcome{routing_.route, movable_jobs_, moved_jobs_};
    for (const PoolSize& size : routing_.pools) {
      outcome.pools.push_back({.size = size, .cost = 0});
    }
    std::vector<bool> has_started(trace_.size());
    for (const share::ReplayedAttempt& attempt : replay.attempts) {
      const TraceJob& job = trace_[attempt.job];
      PoolOutcome& pool = outcome.pools[pool_of_[attempt.job]];
      const double gpu_hours = *job.descriptors.gpus * to_hours(attempt.ran.to - attempt.ran.from);
      const std::optional<double> price = price_of(pool_of_[attempt.job], attempt.ran.from);
      pool.gpu_hours += gpu_hours;
      pool.cost =
          pool.cost && price ? std::optional{*pool.cost + gpu_hours * *price} : std::nullopt;
      if (!has_started[attempt.job]) {
        has_started[attempt.job] = true;
        ++pool.jobs;
        pool.waits_s.push_back(to_seconds(attempt.ran.from - job.submitted));
      }
      if (!attempt.was_preempted) {
        outcome.completions_s.push_back(to_seconds(attempt.ran.to - job.submitted));
      }
    }
    return outcome;
  }

 private:
  std::optional<double> price_of(std::size_t pool, Time time) const {
    return catalog_.price_at(routing_.pools[pool].hardware, routing_.cluster, time);
  }

  void learn_background_before(Time now) {
    for (; !background_.empty() && background_.front().time < now;
         background_ = background_.subspan(1)) {
      beliefs_.learn(background_.front());
    }
  }

  void estimate_waits(std::span<Destination> all, double gpus,
                      std::span<const double> spare_gpus) const {
    // A full pool releases all its GPUs once in the time for which finished jobs have held one.
    const double holding_s =
        finished_gpus_ > 0 ? finished_gpu_s_ / finished_gpus_ : to_seconds(kHour);
    for (Destination& each : all) {
      const double lacking_gpus = std::max(gpus - spare_gpus[each.pool], 0.);
      each.wait_s = holding_s * lacking_gpus / routing_.pools[each.pool].gpus;
    }
  }

  /// Puts the cheapest work first or, unless every pool has a price, the fastest. Returns false if
  /// the route knows no rate at all.
  bool rank(std::vector<Destination>& choice, Time now) {
    const std::vector<double> rates = beliefs_.rates(choice);
    const bool has_prices = std::ranges::all_of(
        choice, [&](const Destination& each) { return price_of(each.pool, now).has_value(); });
    for (std::size_t index = 0; index < choice.size(); ++index) {
      const double price = has_prices ? *price_of(choice[index].pool, now) : 1;
      choice[index].believed_cost = rates[index] > 0 ? price / rates[index] : HUGE_VAL;
    }
    std::ranges::stable_sort(choice, {}, &Destination::believed_cost);
    return std::isfinite(choice.front().believed_cost);
  }

  static void move_job(TraceJob& job, const Destination& to, double slowdown) {
    // The bound keeps one absurd rate from making a replay last for ever.
    const auto stretched = [&](double seconds) {
      return std::min(seconds * slowdown, std::max(seconds, to_seconds(365 * kDay)));
    };
    job.descriptors.hardware = to.as_run.descriptors.hardware;
    job.runtime = from_seconds(stretched(to_seconds(job.runtime)));
    if (job.predicted) {
      job.predicted = from_seconds(stretched(to_seconds(*job.predicted)));
    }
    if (job.descriptors.time_limit_s) {
      job.descriptors.time_limit_s = stretched(*job.descriptors.time_limit_s);
    }
  }

  std::span<TraceJob> trace_;
  const Routing& routing_;
  const HardwareCatalog& catalog_;
  const Destinations destinations_;
  Beliefs beliefs_;
  std::span<const Sample> background_;  // What has not ended yet.
  std::vector<std::size_t> pool_of_;    // By job.
  double finished_gpus_ = 0;
  double finished_gpu_s_ = 0;
  std::int64_t movable_jobs_ = 0;
  std::int64_t moved_jobs_ = 0;
};

}  // namespace

LeftOut remove_jobs_without_pool(std::vector<TraceJob>& trace, const Routing& routing,
                                 const HardwareCatalog& catalog) {
  const Destinations destinations{routing, catalog};
  LeftOut left_out;
  left_out.jobs = std::erase_if(trace, [&](const TraceJob& job) {
    const bool has_no_pool = destinations.among(routing.pools, job).empty();
    if (has_no_pool && !job.name.empty() && !destinations.among(routing.real_pools, job).empty()) {
      left_out.stranded.push_back(job);
    }
    return has_no_pool;
  });
  return left_out;
}

RoutedReplay replay_routed(std::span<TraceJob> trace, const Routing& routing, share::Policy policy,
                           const share::BudgetTree& tree, const Site& site, Time measure_until) {
  std::vector<share::ClusterSize> sizes(routing.pools.size());
  std::ranges::transform(routing.pools, sizes.begin(),
                         [](const PoolSize& pool) { return share::ClusterSize{pool.gpus}; });
  SimulatedRouter router{trace, routing, site.hardware};
  share::Replay replay =
      share::replay_on_pools(trace, policy, sizes, router, tree, site, measure_until);
  RoutedOutcome outcome = router.outcome_of(replay);
  return {std::move(replay), std::move(outcome)};
}

}  // namespace fleetpulse::routing
