#include "models/throughput/model.h"

#include <algorithm>
#include <vector>

#include "models/learning/cancellation.h"
#include "models/throughput/unit_training.h"

namespace fleetpulse::throughput {
namespace {

/// Jobs in rarer units are predicted from their workload's own runs alone.
constexpr std::size_t kMaxUnits = 8;

struct UnitRuns {
  std::size_t count = 0;
  WorkloadRuns workloads;
};

}  // namespace

const UnitModel& Model::of_unit(std::string_view unit) const {
  const auto found = units.find(unit);
  return found == units.end() ? UnitModel::untrained() : found->second;
}

Model train(std::span<const Sample> samples, const HardwareCatalog& catalog,
            const std::stop_token& stop, Intervals intervals) {
  Model model;
  model.catalog = prediction::fingerprint(catalog);
  absl::flat_hash_map<Key, std::shared_ptr<const Setup>> setups;
  std::map<std::string, UnitRuns> by_unit;
  std::vector<Run> all_runs;
  prediction::HardwareCounts hardware;
  for (const Sample& sample : samples) {
    learning::throw_if_stopped(stop);
    if (!is_usable(sample)) {
      continue;
    }
    Run run = make_run(sample, catalog);
    run.setup = setups.try_emplace(run.setup->key, run.setup).first->second;
    const Descriptors& job = run.setup->descriptors;
    ++hardware[job.hardware];
    ++model.rows;
    model.newest_sample = std::max(model.newest_sample, run.time);
    UnitRuns& unit = by_unit[job.unit];
    ++unit.count;
    unit.workloads[run.setup->workload].push_back(run);
    all_runs.push_back(run);
  }
  model.hardware = prediction::commonest_names(hardware);
  model.lookup_table = LookupTable::learn(all_runs);
  model.power = PowerModel::learn(all_runs, stop);
  model.overheads = Overheads::learn(samples);

  std::vector<std::pair<std::size_t, std::string>> commonest;
  commonest.reserve(by_unit.size());
  for (const auto& [unit, runs] : by_unit) {
    commonest.emplace_back(runs.count, unit);
  }
  std::ranges::sort(commonest, std::greater{});
  commonest.resize(std::min(commonest.size(), kMaxUnits));
  for (const auto& [count, unit] : commonest) {
    const double share = static_cast<double>(count) / static_cast<double>(model.rows);
    WorkloadRuns& workloads = by_unit[unit].workloads;
    for (auto& [workload, runs] : workloads) {
      const auto latest = std::span{runs}.last(std::min(runs.size(), History::kMaxRunsPerWorkload));
      runs = WorkloadPower{model.power, latest}.without_caps(runs);
    }
    model.units.emplace(unit, train_unit(workloads, share, intervals, stop));
  }
  return model;
}

}  // namespace fleetpulse::throughput
