// What is found from a simulated fleet's samples, against the simulator's own account.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "answers/activity/gpus_now.h"
#include "answers/activity/usage.h"
#include "answers/reliability/stragglers.h"
#include "base/statistics.h"
#include "models/goodput/running_attempt.h"
#include "simulator/simulator.h"
#include "state/tables/gpu_samples.h"
#include "tests/support/driver.h"

namespace fleetpulse::answers {
namespace {

using simulator::Episode;

/// A fleet whose trainers are not heard, checked for hangs every other minute as a daemon would.
struct WatchedFleet {
  struct Alarm {
    Time raised;
    std::optional<activity::GpuName> suspect;
  };

  WatchedFleet(const simulator::Options& options, Duration length) {
    simulator::Simulator fleet{options};
    for (const Time end = options.start + length; fleet.now() < end;) {
      fleet.run_until(fleet.now() + 2 * kMinute, [&](Event&& event) { hear(std::move(event)); });
      snapshot = driver.pipeline().publish(fleet.now());
      for (const Straggler& job : find_stragglers(*snapshot, {.limit = 1000}).jobs) {
        if (job.trouble == Trouble::kHung) {
          alarms.try_emplace({job.job, job.last_progress}, Alarm{fleet.now(), job.suspect_gpu});
        }
      }
    }
    truth = fleet.truth().total().activity;
  }

  void hear(Event&& event) {
    using enum JobEventType;
    const auto* const message = std::get_if<JobMessage>(&event.body);
    samples += std::holds_alternative<GpuSample>(event.body) ? 1 : 0;
    if (message == nullptr || message->event.type == kStarted || message->event.type == kEnded) {
      driver.pipeline().add(std::move(event));
    }
  }

  /// Removes and returns the alarm that was raised during the hang.
  std::optional<Alarm> take_alarm(const Episode& hang) {
    const auto alarm = alarms.lower_bound({hang.job, hang.during.from - 2 * kMinute});
    if (alarm == alarms.end() || alarm->first.first != hang.job ||
        alarm->first.second >= hang.during.to) {
      return std::nullopt;
    }
    return alarms.extract(alarm).mapped();
  }

  double stored_bytes() const {
    std::size_t bytes = 0;
    for (const auto& [name, cluster] : snapshot->clusters) {
      for (const state::KeyRange& range :
           {state::kGpuSamples.under(name),
            state::KeyRange{state::kGpuHolds.under(name).from,
                            state::kSamplesThinnedUntil.under(name).to}}) {
        snapshot->store.scan(range.from, range.to,
                             [&](std::string_view key, std::string_view value) {
                               bytes += key.size() + value.size();
                               return true;
                             });
      }
    }
    return static_cast<double>(bytes);
  }

  state::Driver driver;
  std::shared_ptr<const state::Snapshot> snapshot;
  std::map<std::pair<std::string, Time>, Alarm> alarms;  // By job and the start of its hang.
  simulator::ActivityTruth truth;
  double samples = 0;
};

/// Prints how soon hangs were found and how often wrongly, and holds those to the docs' claims.
void expect_hangs_found(WatchedFleet& fleet, double gpu_hours) {
  std::vector<double> minutes;
  int missed = 0;
  int misnamed = 0;
  for (const Episode& hang : fleet.truth.hangs) {
    if (const std::optional alarm = fleet.take_alarm(hang)) {
      minutes.push_back(to_seconds(alarm->raised - hang.during.from) / 60);
      const activity::GpuName stuck{hang.node, std::to_string(hang.gpu)};
      misnamed += hang.gpus > 1 && alarm->suspect != stuck ? 1 : 0;
    } else {
      missed += hang.during.to - hang.during.from >= 15 * kMinute ? 1 : 0;
    }
  }
  ASSERT_FALSE(minutes.empty());
  fmt::print(
      "{} hangs found, after {:.1f} minutes (median) and {:.1f} (most); {} of 15 minutes or "
      "more missed; {} with the wrong GPU; {} false alarms in {:.0f} GPU-hours\n",
      minutes.size(), median(minutes), std::ranges::max(minutes), missed, misnamed,
      fleet.alarms.size(), gpu_hours);
  EXPECT_LE(median(minutes), 13);
  EXPECT_LE(10 * missed, std::ssize(minutes));
  EXPECT_EQ(misnamed, 0);
  EXPECT_LE(static_cast<double>(fleet.alarms.size()), gpu_hours / 250);
}

/// Holds jobs that still run against the habits that the simulator gave them.
void expect_habits_found(const WatchedFleet& fleet) {
  const state::Snapshot& snapshot = *fleet.snapshot;
  const auto has = [&](const std::vector<Episode>& episodes, const std::string& job) {
    return std::ranges::any_of(episodes, [&](const Episode& each) {
      return each.job == job && each.during.to >= snapshot.now;
    });
  };
  for (const auto& [name, cluster] : snapshot.clusters) {
    for (const auto& running : cluster.running) {
      const goodput::Attempt& attempt = running->account->attempt;
      if (snapshot.now - attempt.start < 35 * kMinute) {
        continue;
      }
      const bool is_idle = has(fleet.truth.idle_jobs, running->job);
      const double unused = is_idle ? 1 : has(fleet.truth.half_used_jobs, running->job) * 0.5;
      const std::optional found = diagnose(snapshot, name, running->job, attempt, snapshot.now);
      EXPECT_EQ(found && found->idle_since, is_idle) << running->job;
      EXPECT_EQ(unused_gpus(snapshot.store, name, running->job, attempt.start).size(),
                unused * attempt.sizes.back().gpus)
          << running->job;
    }
  }
}

void expect_retention_to_keep_totals(WatchedFleet& fleet) {
  const Time now = fleet.snapshot->now;
  const double bytes = fleet.stored_bytes();
  const activity::Usage before = report(*fleet.snapshot, {}).figures.usage;
  fleet.driver.add(
      {{.cluster = fleet.snapshot->clusters.begin()->first,
        .body = GpuSample{.time = now + 3 * kDay, .node = "later", .gpu = "0", .util = 0}}});
  while (fleet.driver.pipeline().apply_retention(kDay, kDistantFuture)) {
  }
  fleet.snapshot = fleet.driver.pipeline().publish(now);
  const activity::Usage after = report(*fleet.snapshot, {}).figures.usage;
  EXPECT_EQ(after.busy_gpu_hours(), before.busy_gpu_hours());
  EXPECT_EQ(after.idle_gpu_hours(), before.idle_gpu_hours());
  EXPECT_EQ(after.hung_gpu_hours(), before.hung_gpu_hours());
  EXPECT_NEAR(after.energy_kwh().value(), before.energy_kwh().value(), 1e-3);
  fmt::print("{:.2f} once thinned\n", fleet.stored_bytes() / fleet.samples);
  EXPECT_LT(fleet.stored_bytes(), 0.6 * bytes);
}

void check_fleet(const simulator::Options& options, Duration length) {
  WatchedFleet fleet{options, length};
  const Figures figures = report(*fleet.snapshot, {}).figures;
  const simulator::ActivityTruth& truth = fleet.truth;
  const double held = truth.busy_gpu_hours + truth.idle_gpu_hours;
  // The truth gives a sample's whole interval to whoever held the GPU when it was taken.
  EXPECT_NEAR(figures.usage.busy_gpu_hours().value(), truth.busy_gpu_hours, 0.01 * held);
  EXPECT_NEAR(figures.usage.idle_gpu_hours().value(), truth.idle_gpu_hours, 0.01 * held);
  EXPECT_NEAR(figures.usage.energy_kwh().value(), truth.energy_kwh, 0.01 * truth.energy_kwh);
  EXPECT_NEAR(figures.spare[activity::Spare::kUnheld].idle_gpu_hours().value(),
              truth.unheld_gpu_hours, 0.01 * held);
  EXPECT_TRUE(figures.spare[activity::Spare::kUnattributed].sums.empty());
  expect_habits_found(fleet);
  expect_hangs_found(fleet, held);
  fmt::print("{:.2f} bytes a sample, with keys and all that is derived\n",
             fleet.stored_bytes() / fleet.samples);
  EXPECT_LT(fleet.stored_bytes() / fleet.samples, 4);
  expect_retention_to_keep_totals(fleet);
}

TEST(SampledFleet, AgreesWithTheTruth) {
  check_fleet({.seed = 3, .gpus = 128, .sample_interval = kMinute / 2, .pretraining_share = 0},
              6 * kHour);
}

// The source of the figures in docs/activity.md.
TEST(SampledFleet, DISABLED_AgreesWithTheTruthForLonger) {
  check_fleet({.seed = 11, .gpus = 512, .sample_interval = kMinute / 2, .pretraining_share = 0.25},
              12 * kHour);
}

}  // namespace
}  // namespace fleetpulse::answers
