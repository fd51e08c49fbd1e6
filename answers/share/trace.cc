#include "answers/share/trace.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "answers/share/books.h"
#include "models/runtime/predictor.h"

namespace fleetpulse::answers {
namespace {

double peak_gpus_of(const std::vector<runtime::Attempt>& attempts) {
  std::vector<std::pair<Time, double>> changes;
  double peak = 0;
  for (const runtime::Attempt& attempt : attempts) {
    changes.emplace_back(attempt.started, *attempt.descriptors.gpus);
    changes.emplace_back(*attempt.ended, -*attempt.descriptors.gpus);
    peak = std::max(peak, *attempt.descriptors.gpus);
  }
  std::ranges::sort(changes);  // At one instant, ends come before starts.
  double held = 0;
  for (const auto& [time, change] : changes) {
    held += change;
    peak = std::max(peak, held);
  }
  return peak;
}

}  // namespace

Trace trace_of(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
               Runtimes runtimes) {
  std::vector<runtime::Attempt> attempts;
  visit_attempts(snapshot, cluster, range, [&](std::string_view job, goodput::Attempt&& attempt) {
    const Time submitted = attempt.waiting_since.value_or(attempt.start);
    if (attempt.end && range.contains(submitted)) {
      Descriptors& its = attempt.descriptors;
      its.gpus = std::ranges::max(attempt.sizes, {}, &goodput::Size::gpus).gpus;
      its.hardware = snapshot.site->hardware.canonical(its.hardware);
      attempts.push_back({cluster, std::string{job}, std::move(its), submitted, attempt.start,
                          attempt.end_time(), attempt.end->state, attempt.opens_timeline});
    }
  });

  Trace trace{.cluster_size = load_nodes(snapshot, cluster).size,
              .peak_gpus = peak_gpus_of(attempts)};
  // Not by end, which would tell a policy which of two jobs submitted together is the shorter.
  std::ranges::sort(attempts, {}, [](const runtime::Attempt& attempt) {
    return std::tie(attempt.submitted, attempt.job, attempt.started);
  });
  trace.jobs.reserve(attempts.size());
  for (const runtime::Attempt& attempt : attempts) {
    trace.last_start = std::max(trace.last_start, attempt.started);
    const Duration runtime = *attempt.ended - attempt.started;
    trace.jobs.push_back({attempt.descriptors, attempt.submitted, runtime,
                          runtimes == Runtimes::kActual ? std::optional{runtime} : std::nullopt});
  }
  if (runtimes == Runtimes::kPredicted) {
    runtime::Predictor::replay(attempts, [&](std::size_t index, const auto& forecast) {
      if (forecast) {
        const Duration limit = share::limit_of(attempts[index].descriptors, snapshot.site->rules);
        trace.jobs[index].predicted =
            from_seconds(std::min(forecast->runtime_s.p90, to_seconds(limit)));
      }
    });
  }
  return trace;
}

}  // namespace fleetpulse::answers
