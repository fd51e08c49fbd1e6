#include "models/share/scenario.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

constexpr Duration kDebugLimit = 15 * kMinute;

/// Written out because the standard's distributions differ between libraries. Its engines do not.
double uniform(std::mt19937_64& engine, double low, double high) {
  return std::lerp(low, high, std::ldexp(static_cast<double>(engine() >> 11), -53));
}

/// Keeps the first jobs, up to enough work to occupy `demand_gpus` for `length`. Then scales their
/// submission times to span as long as that work would take.
void compress(std::vector<TraceJob>& trace, double demand_gpus, std::optional<Duration> length) {
  double hours = 0;
  auto end = trace.begin();
  for (; end != trace.end() && (!length || hours < to_hours(*length)); ++end) {
    hours += gpu_hours_of({end, 1}) / demand_gpus;
  }
  trace.erase(end, trace.end());
  const Time first = trace.front().submitted;
  const double real_s = to_seconds(trace.back().submitted - first);
  const double scaled_s =
      std::min(hours * to_seconds(kHour), length ? to_seconds(*length) : HUGE_VAL);
  for (TraceJob& job : trace) {
    const double part = real_s > 0 ? to_seconds(job.submitted - first) / real_s : 0;
    job.submitted = first + from_seconds(part * scaled_s);
  }
}

void add_min_runtimes(std::vector<TraceJob>& trace, Duration most, std::mt19937_64& engine) {
  for (TraceJob& job : trace) {
    Descriptors& its = job.descriptors;
    const double longest_s = std::min(its.time_limit_s.value_or(HUGE_VAL), to_seconds(most));
    its.min_runtime_s = its.min_runtime_s.value_or(uniform(engine, 0.1, 1) * longest_s);
  }
}

void add_debug_jobs(std::vector<TraceJob>& trace, double per_day, double most_gpus,
                    std::mt19937_64& engine) {
  const Time first = trace.front().submitted;
  const double span_s = to_seconds(trace.back().submitted - first);
  const std::size_t real_jobs = trace.size();
  for (auto left = std::llround(per_day * span_s / to_seconds(kDay)); left > 0; --left) {
    trace.push_back(
        {.descriptors = {.gpus =
                             std::ceil(uniform(engine, 1e-9, std::max(1., std::floor(most_gpus)))),
                         .team = trace[engine() % real_jobs].descriptors.team,
                         .kind = "debug",
                         .time_limit_s = to_seconds(kDebugLimit)},
         .submitted = first + from_seconds(uniform(engine, 0, span_s)),
         .runtime = from_seconds(uniform(engine, to_seconds(kMinute), to_seconds(kDebugLimit)))});
  }
  std::ranges::stable_sort(trace, {}, &TraceJob::submitted);
}

}  // namespace

std::vector<TraceJob> apply_scenario(std::vector<TraceJob> trace, const Scenario& scenario,
                                     double gpus, const ShareSettings& settings) {
  if (scenario.load) {
    compress(trace, *scenario.load * gpus, scenario.length);
  } else if (scenario.length) {
    const Time last = trace.front().submitted + *scenario.length;
    std::erase_if(trace, [&](const TraceJob& job) { return job.submitted > last; });
  }
  std::mt19937_64 engine{scenario.seed};
  if (scenario.adds_min_runtimes) {
    add_min_runtimes(trace, settings.max_min_runtime, engine);
  }
  add_debug_jobs(trace, scenario.debug_jobs_per_day, std::min(settings.debug_max_gpus, gpus),
                 engine);
  return trace;
}

ClusterSize replayed_size(const Trace& trace, const Scenario& scenario) {
  return scenario.load ? ClusterSize{trace.size.most_gpus({})} : trace.size;
}

std::optional<Oversize> find_oversize(std::span<const TraceJob> trace, const Scenario& scenario,
                                      double gpus) {
  const double work_days = gpu_hours_of(trace) / gpus / to_hours(kDay);
  const double real_days =
      to_seconds(trace.back().submitted - trace.front().submitted) / to_seconds(kDay);
  double days = scenario.load ? work_days / *scenario.load : real_days;
  days = scenario.length ? std::min(days, to_seconds(*scenario.length) / to_seconds(kDay)) : days;
  if (std::max(days, work_days) > 10 * kMaxScenarioDays) {
    return Oversize::kOverACentury;
  }
  if (days * scenario.debug_jobs_per_day > kMaxAddedJobs) {
    return Oversize::kTooManyAddedJobs;
  }
  return std::nullopt;
}

}  // namespace fleetpulse::share
