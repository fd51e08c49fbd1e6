#include "answers/reliability/stragglers.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "answers/share/books.h"
#include "models/goodput/running_attempt.h"
#include "models/reliability/statistics.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using goodput::RunningAttempt;
using goodput::Slice;
using state::Name;

constexpr std::size_t kIntervalsForPace = 15;
constexpr std::size_t kLeastIntervalsForPace = 5;
constexpr std::size_t kSamplesRead = 20'000;
constexpr std::size_t kLeastSamples = 3;
/// A job's mean rate includes its checkpoints, so a sound job is faster than it. One that is this
/// much slower has its earlier pace looked up, for the largest few.
constexpr double kSuspectBelow = 0.97;
constexpr std::size_t kMaxLookUps = 1000;

/// The usual throughput of each workload at each shape, from the newest finished attempts.
class WorkloadRates {
 public:
  WorkloadRates(const state::View& view, Name cluster, const HardwareCatalog& catalog)
      : catalog_(catalog) {
    std::map<Key, std::vector<double>> rates;
    std::size_t read = 0;
    state::kSamples.scan(view, state::kSamples.under(cluster),
                         [&](auto, Name job, state::AttemptIndex, const throughput::Sample& each) {
                           if (each.throughput > 0) {
                             rates[key_of(job, each.descriptors)].push_back(each.throughput);
                           }
                           return ++read < kSamplesRead;
                         });
    for (auto& [key, values] : rates) {
      values.resize(std::min(values.size(), kIntervalsForPace));
      if (const auto median = reliability::percentile(values, 0.5, kLeastSamples)) {
        medians_.emplace(key, *median);
      }
    }
  }

  std::optional<double> speed_ratio(const RunningAttempt& running) const {
    if (!running.throughput || medians_.empty()) {
      return std::nullopt;
    }
    const auto usual = medians_.find(key_of(running.job, running.account->attempt.descriptors));
    return usual == medians_.end() ? std::nullopt
                                   : std::optional{*running.throughput / usual->second};
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string, std::string,
                         std::array<std::optional<double>, 3>>;

  Key key_of(std::string_view job, const Descriptors& its) const {
    return {its.workload.empty() ? std::string{job} : its.workload,
            fold_case(catalog_.canonical(its.hardware)),
            its.model,
            its.unit.empty() ? std::string{kDefaultUnit} : its.unit,
            {its.gpus, its.batch_size, its.seq_len}};
  }

  const HardwareCatalog& catalog_;
  std::map<Key, double> medians_;
};

/// Since when its steps have been of one kind: a resume, a recount or a resize may change them.
Time steady_since(const goodput::Attempt& attempt) {
  const goodput::Stretch& stretch = attempt.stretches.back();
  return std::max(
      {stretch.from, stretch.last_recount.value_or(stretch.from), attempt.sizes.back().from});
}

/// Seconds per step since the last resume, stops included. Absent where steps have changed since.
std::optional<double> mean_pace(const RunningAttempt& running) {
  const goodput::Stretch& stretch = running.account->attempt.stretches.back();
  const auto steps = static_cast<double>(running.last_step - stretch.first_step);
  if (steps <= 0 || steady_since(running.account->attempt) != stretch.from) {
    return std::nullopt;
  }
  return to_seconds(running.slicer.last_mark() - stretch.from) / steps;
}

/// The median seconds per step of the last few training intervals within `range`.
std::optional<double> pace_within(const state::View& view, Name cluster, Name job,
                                  TimeRange range) {
  std::map<std::pair<std::int64_t, std::int64_t>, double> paces;  // Spans cut intervals in pieces.
  const auto take = [&](const Slice& slice) {
    if (slice.from < range.from || paces.size() > kIntervalsForPace) {
      return false;
    }
    if (slice.to <= range.to && slice.to_step > slice.from_step) {
      paces[{slice.from_step, slice.to_step}] +=
          to_seconds(slice.to - slice.from) / static_cast<double>(slice.to_step - slice.from_step);
    }
    return true;
  };
  // A slice is stored with the events that settle it, which may come a little after it.
  state::kSlices.scan(view,
                      state::kSlices.starting_at(state::ChunkId{range.to + kHour}, cluster, job),
                      [&](Name, state::ChunkId, const std::vector<Slice>& slices) {
                        return std::ranges::all_of(slices | std::views::reverse, take);
                      });
  const auto values = paces | std::views::values;
  return reliability::percentile({values.begin(), values.end()}, 0.5, kLeastIntervalsForPace);
}

/// How many times larger the job's batch is now than it was at `time`, and 1 at least.
double batch_growth_since(const state::Snapshot& snapshot, const std::string& cluster,
                          const RunningAttempt& running, Time time) {
  const std::optional<double> latest = running.account->attempt.descriptors.batch_size;
  std::optional<double> earlier;
  if (latest) {
    read_back_from(snapshot, cluster, running.job, time, [&](const JobEvent& event) {
      if (event.time <= time && event.descriptors) {
        earlier = event.descriptors->batch_size;
      }
      return !earlier;
    });
  }
  return earlier > 0. ? std::max(*latest / *earlier, 1.) : 1;
}

/// The best of its paces at three earlier points.
std::optional<double> earlier_pace(const state::Snapshot& snapshot, const std::string& cluster,
                                   const RunningAttempt& running) {
  const Time since = steady_since(running.account->attempt);
  const Duration length = running.slicer.last_mark() - since;
  std::optional<double> best;
  for (const Duration into : {length / 8, length / 2, length - length / 8}) {
    if (auto pace = pace_within(snapshot.store, cluster, running.job, {since, since + into})) {
      // The search for an earlier batch size can be long, so it is made only where it matters.
      if (*pace < kSlowBelow * *running.slicer.pace()) {
        *pace *= batch_growth_since(snapshot, cluster, running, since + into);
      }
      best = std::min(*pace, best.value_or(*pace));
    }
  }
  return best;
}

class StragglerSearch {
 public:
  StragglerSearch(const state::Snapshot& snapshot, const std::string& cluster,
                  std::vector<Straggler>& found)
      : snapshot_(snapshot),
        cluster_(cluster),
        found_(found),
        rates_(snapshot.store, cluster, snapshot.site->hardware) {}

  void run() {
    std::vector<const RunningAttempt*> suspects;
    for (const auto& running : snapshot_.clusters.at(cluster_).running) {
      if (!running->slicer.has_pace() || running->account->attempt.sizes.back().gpus <= 0 ||
          snapshot_.now > running->silent_from(snapshot_.site->rules) || check_hung(*running)) {
        continue;
      }
      const std::optional mean = mean_pace(*running);
      if (!mean || *mean / *running->slicer.pace() < kSuspectBelow) {
        suspects.push_back(running.get());
      } else {
        check_slow(*running, std::nullopt);
      }
    }
    std::ranges::sort(suspects, std::greater{}, [](const RunningAttempt* running) {
      return std::tie(running->account->attempt.sizes.back().gpus, running->job);
    });
    for (std::size_t index = 0; index < suspects.size(); ++index) {
      const RunningAttempt& running = *suspects[index];
      check_slow(running, index < kMaxLookUps ? earlier_pace(snapshot_, cluster_, running)
                                              : mean_pace(running));
    }
  }

 private:
  bool check_hung(const RunningAttempt& running) {
    const std::optional wasted = running.hung_for(snapshot_.now, snapshot_.site->rules,
                                                  snapshot_.clusters.at(cluster_).info.silence);
    if (!wasted) {
      return false;
    }
    Straggler& hung = add(running, Trouble::kHung, 0);
    hung.burned_gpu_hours = hung.gpus * to_hours(*wasted);
    return true;
  }

  void check_slow(const RunningAttempt& running, std::optional<double> usual_pace) {
    if (const double own = usual_pace ? *usual_pace / *running.slicer.pace() : 1;
        own < kSlowBelow) {
      add(running, Trouble::kSlow, own);
    } else if (const double usual = rates_.speed_ratio(running).value_or(1); usual < kSlowBelow) {
      add(running, Trouble::kSlow, usual).basis = RateBasis::kWorkload;
    }
  }

  Straggler& add(const RunningAttempt& running, Trouble trouble, double speed_ratio) {
    Straggler job{.cluster = cluster_,
                  .job = running.job,
                  .labels = running.account->labels(),
                  .gpus = running.account->attempt.sizes.back().gpus,
                  .trouble = trouble,
                  .speed_ratio = speed_ratio,
                  .last_progress = running.slicer.last_mark()};
    const HardwareCatalog& catalog = snapshot_.site->hardware;
    job.labels.hardware = catalog.canonical(job.labels.hardware);
    if (const HardwareSpec* spec = catalog.find(job.labels.hardware);
        spec != nullptr && spec->cost_per_gpu_hour) {
      job.money_per_hour = job.burning_gpus() * *spec->cost_per_gpu_hour;
    }
    return found_.emplace_back(std::move(job));
  }

  const state::Snapshot& snapshot_;
  const std::string& cluster_;
  std::vector<Straggler>& found_;
  WorkloadRates rates_;
};

}  // namespace

Stragglers find_stragglers(const state::Snapshot& snapshot, const Selection& selection) {
  Stragglers found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    StragglerSearch{snapshot, cluster, found.jobs}.run();
  }
  // Running jobs come in no order, and sums of doubles depend on it.
  std::ranges::sort(found.jobs, {},
                    [](const Straggler& each) { return std::tie(each.cluster, each.job); });
  for (const Straggler& job : found.jobs) {
    TroubleTotals& totals = found.totals[job.trouble];
    ++totals.jobs;
    totals.gpus += job.gpus;
    totals.largest_gpus = std::max(totals.largest_gpus, job.gpus);
    totals.burning_gpus += job.burning_gpus();
    totals.burned_gpu_hours += job.burned_gpu_hours.value_or(0);
  }
  keep_greatest(found.jobs, selection.limit, &Straggler::burning_gpus);
  return found;
}

}  // namespace fleetpulse::answers
