// Measures what docs/power.md quotes, all of it on simulated sites: the planner against its bound,
// the store's size after a week of one-second readings from 40 boards, and a month's profile.
// Time is the process's CPU time.

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <exception>
#include <filesystem>
#include <random>

#include "answers/power/stranding.h"
#include "models/power/site_plan.h"
#include "state/fold/pipeline.h"
#include "tests/support/power_site.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::bench {
namespace {

using std::chrono::seconds;

constexpr int kBoards = 40;
constexpr Time kStart{std::chrono::sys_days{std::chrono::year{2026} / 1 / 1}};

template <class Work>
double seconds_for(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void measure_planner() {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const ClusterSpec cluster = hundred_megawatt_site(seed);
    power::Plan plan;
    const double taken_s = seconds_for([&] { plan = power::plan_site(cluster, {}, {}).plan; });
    const auto share_of_bound = [&](const power::Plan& each) {
      return 100 * (each.before.stranded_watts - each.after.stranded_watts) /
             (each.before.stranded_watts - each.bound.stranded_watts);
    };
    const power::Plan half =
        power::plan_site(cluster, {}, {.max_moves = plan.moves.size() / 2}).plan;
    fmt::print(
        "seed {:2}: {} racks, {:.1f}% stranded; {} moves free {:.1f}% of the bound in {:.2f} s, "
        "and half as many {:.1f}%\n",
        seed, cluster.racks.size(), 100 * plan.before.stranded_watts / plan.before.limit_watts,
        plan.moves.size(), share_of_bound(plan), taken_s, share_of_bound(half));
  }
}

/// Adds noisy readings with jittered times, so that neither compresses. Commits every ten minutes,
/// which leaves RocksDB rewritten hours to compact, as a daemon does.
void feed(state::Pipeline& pipeline, Duration length, Duration interval, bool whole_watts) {
  std::mt19937_64 random{static_cast<std::uint64_t>(length.count())};
  std::uniform_real_distribution<double> load_watts{1.5e6, 2.4e6};
  for (Time time = kStart; time < kStart + length; time += interval) {
    for (int board = 0; board < kBoards; ++board) {
      const double watts = load_watts(random);
      const PowerReading reading{time + Duration{random() % 1000},
                                 whole_watts ? std::round(watts) : watts, 2.5e6, 1152};
      pipeline.add(
          {.cluster = "east", .body = PowerMessage{fmt::format("msb-{}", board), reading}});
    }
    if (floor_to(time, 10 * kMinute) == time) {
      pipeline.commit();
    }
  }
  pipeline.commit();
}

double megabytes_in(const std::filesystem::path& folder) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  }
  return static_cast<double>(bytes) / 1e6;
}

void measure_storage(bool whole_watts) {
  const ScratchFolder folder;
  {
    state::Store store{folder.path(), state::Store::Access::kCreate};
    state::Pipeline pipeline{store, {}};
    feed(pipeline, 7 * kDay, seconds{1}, whole_watts);
  }
  // Opening the store flushes RocksDB's log into its tables, which are what grows with history.
  static_cast<void>(state::Store{folder.path(), state::Store::Access::kReadWrite});
  const double week_mb = megabytes_in(folder.path());
  fmt::print("{} watts: a week takes {:.1f} MB, so a year {:.0f} MB\n",
             whole_watts ? "whole" : "fractional", week_mb, week_mb * 365 / 7);
}

/// A reading each ten seconds leaves the store as full as one each second does.
void measure_profile() {
  const ScratchFolder folder;
  state::Store store{folder.path(), state::Store::Access::kCreate};
  state::Pipeline pipeline{store, {}};
  feed(pipeline, 30 * kDay, seconds{10}, false);
  const auto snapshot = pipeline.publish();
  const TimeRange month{kStart, kStart + 30 * kDay};
  const power::Stranding now = answers::power_now(*snapshot, "east");
  fmt::print("30 days: {:.3f} s by the hour, {:.3f} s by the minute; five minutes: {:.4f} s\n",
             seconds_for([&] { answers::power_over(*snapshot, "east", month); }),
             seconds_for([&] { answers::power_in_detail(*snapshot, "east", month); }),
             seconds_for([&] { answers::recent_power_profile(*snapshot, "east", now); }));
}

}  // namespace
}  // namespace fleetpulse::bench

int main() try {
  fleetpulse::bench::measure_planner();
  fleetpulse::bench::measure_storage(true);
  fleetpulse::bench::measure_storage(false);
  fleetpulse::bench::measure_profile();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
