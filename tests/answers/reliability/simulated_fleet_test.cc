// Answers compared with what the simulator knows. FLEETPULSE_SEEDS sets how many fleets are tried.

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <set>

#include "answers/reliability/forecast.h"
#include "answers/reliability/interruptions.h"
#include "answers/reliability/nodes.h"
#include "simulator/simulator.h"
#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

std::uint64_t seeds() {
  const char* const wanted = std::getenv("FLEETPULSE_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  return wanted != nullptr ? std::stoi(wanted) : 1;
}

/// With as few events as the simulator allows.
simulator::Options quiet_fleet(std::uint64_t seed, std::int64_t gpus) {
  return {.seed = seed,
          .gpus = gpus,
          .progress_interval = 5 * kMinute,
          .power_interval = {},
          .pretraining_share = 0.8};
}

struct LemonCounts {
  double lemons = 0;
  double flagged = 0;
  double lemons_flagged = 0;
};

/// 2,000 nodes over 90 days. Jobs' events would only slow the test.
void count_lemons(std::uint64_t seed, double lemon_share, LemonCounts& found) {
  simulator::Options options = quiet_fleet(seed, 16'000);
  options.failures_per_1000_node_days = 6.5;
  options.bad_node_share = lemon_share;
  options.job_length_scale = 10;
  simulator::Simulator fleet{options};
  Driver driver;
  fleet.run_until(options.start + 90 * kDay, [&](Event&& event) {
    if (feed_of(event) == Feed::kFaults) {
      driver.pipeline().add(std::move(event));
    }
  });
  const std::vector lemons = fleet.truth().total().bad_nodes;
  found.lemons += static_cast<double>(lemons.size());
  const answers::NodeRanking ranking = answers::rank_nodes(*driver.pipeline().publish(), {});
  ASSERT_FALSE(ranking.clusters.empty());
  for (const reliability::ClusterFailures& cluster : ranking.clusters) {
    EXPECT_GT(cluster.failures, 0);
    for (const std::string& node : cluster.lemons) {
      ++found.flagged;
      found.lemons_flagged += static_cast<double>(std::ranges::count(lemons, node));
    }
  }
  std::cout << "by seed " << seed << ": " << found.flagged << " flagged, " << found.lemons_flagged
            << " of " << found.lemons << " lemons\n";
}

TEST(ASimulatedFleet, HasItsLemonsFlagged) {
  LemonCounts found;
  for (std::uint64_t seed = 1; seed <= seeds(); ++seed) {
    count_lemons(seed, 0.02, found);
  }
  EXPECT_GE(found.lemons_flagged / found.flagged, 0.8);
  EXPECT_GE(found.lemons_flagged / found.lemons, 0.7);
}

TEST(ASimulatedFleet, WithoutLemonsHasFewNodesFlagged) {
  for (std::uint64_t seed = 1; seed <= seeds(); ++seed) {
    LemonCounts found;
    count_lemons(seed, 0, found);
    EXPECT_LT(found.flagged, 0.005 * 2000);
  }
}

TEST(ASimulatedFleet, HasOneIncidentForEachRackOutageThatStoppedJobs) {
  simulator::Options options = quiet_fleet(1, 512);
  options.pretraining_share = 0;
  options.failures_per_1000_node_days = 0;
  options.outages_per_1000_rack_days = 500;
  simulator::Simulator fleet{options};
  Driver driver;
  std::set<Time> outages;
  const auto add = [&](Event&& event) {
    const auto* const fault = std::get_if<NodeEvent>(&event.body);
    if (fault != nullptr && fault->category == FaultCategory::kPower) {
      outages.insert(fault->time);
    }
    driver.pipeline().add(std::move(event));
  };
  fleet.run_until(options.start + 3 * kDay, add);
  fleet.drain(add);
  const reliability::CauseCost power =
      answers::list_incidents(*driver.pipeline().publish(), {},
                              {.cause = reliability::Cause::kPower})
          .total;
  EXPECT_EQ(power.interruptions, fleet.truth().total().infrastructure_interruptions);
  EXPECT_EQ(power.incidents, std::ssize(outages));
  EXPECT_GT(power.interruptions, 2 * power.incidents);
}

struct ForecastOutcome {
  double expected = 0;
  double actual = 0;
};

/// Learns from one stretch of days, and gives each job size's goodput over the next stretch.
std::map<double, ForecastOutcome> forecast_by_size(const simulator::Options& options,
                                                   Duration stretch) {
  simulator::Simulator fleet{options};
  Driver driver;
  std::set<std::string> followed;
  const auto add = [&](Event&& event) {
    if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
      // A large fleet has so many jobs of a node or two that one in four will do.
      const double gpus =
          message->event.descriptors ? message->event.descriptors->gpus.value_or(0) : 0;
      if (gpus > 16 || (gpus >= 8 && (options.gpus < 10'000 || std::stoi(message->job) % 4 == 0))) {
        followed.insert(message->job);
      } else if (!followed.contains(message->job)) {
        return;
      }
    }
    driver.pipeline().add(std::move(event));
  };
  const TimeRange later{options.start + stretch, options.start + 2 * stretch};
  fleet.run_until(later.from, add);
  const reliability::GoodputForecast forecast =
      answers::goodput_forecast(*driver.pipeline().publish());
  fleet.run_until(later.to, add);

  const auto snapshot = driver.pipeline().publish();
  std::map<double, goodput::Totals> outcomes;
  std::map<double, double> expected_gpu_hours;
  for (const auto& [cluster, unused] : snapshot->clusters) {
    answers::visit_totals_by_size(
        *snapshot, cluster, later,
        [&, &name = cluster](std::string_view hardware, double gpus, const goodput::Totals& seen) {
          outcomes[gpus] += seen;
          expected_gpu_hours[gpus] += *forecast.expected_goodput(name, hardware, gpus) *
                                      goodput::to_gpu_hours(seen.allocated);
        });
  }
  std::map<double, ForecastOutcome> by_size;
  for (const auto& [gpus, outcome] : outcomes) {
    by_size[gpus] = {expected_gpu_hours[gpus] / goodput::to_gpu_hours(outcome.allocated),
                     outcome.goodput().value()};
    std::cout << gpus << " GPUs: expected " << by_size[gpus].expected << ", was "
              << by_size[gpus].actual << '\n';
  }
  return by_size;
}

void expect_forecasts_within(double tolerance, const std::map<double, ForecastOutcome>& by_size) {
  for (const auto& [gpus, goodput] : by_size) {
    EXPECT_NEAR(goodput.expected, goodput.actual, tolerance) << gpus << " GPUs";
  }
}

// Most sizes are one job in a fleet this small, so it takes weeks of frequent failures for their
// luck to even out.
TEST(ASimulatedFleet, HasTheGoodputThatWasForecastAtEverySize) {
  simulator::Options options = quiet_fleet(1, 2048);
  options.failures_per_1000_node_days = 150;
  options.bad_node_share = 0;
  const std::map by_size = forecast_by_size(options, 40 * kDay);
  ASSERT_GE(by_size.size(), 4);
  // Goodput must differ by size so much that no one figure would pass for all sizes.
  constexpr double kTolerance = 0.07;
  const auto [worst, best] =
      std::ranges::minmax_element(by_size, {}, [](const auto& size) { return size.second.actual; });
  EXPECT_GT(best->second.actual - worst->second.actual, 2 * kTolerance);
  expect_forecasts_within(kTolerance, by_size);
}

// The measurement that docs/reliability.md quotes, which takes minutes. The largest sizes are one
// job each, whose luck takes weeks to even out.
TEST(ASimulatedFleet, DISABLED_OfRealSizeHasTheGoodputThatWasForecast) {
  for (std::uint64_t seed = 1; seed <= seeds(); ++seed) {
    SCOPED_TRACE(seed);
    const std::map by_size = forecast_by_size(quiet_fleet(seed, 90'000), 14 * kDay);
    ASSERT_TRUE(by_size.contains(8) && by_size.contains(32'768));
    expect_forecasts_within(0.02, by_size);
  }
}

}  // namespace
}  // namespace fleetpulse::state
