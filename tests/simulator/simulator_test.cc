#include "simulator/simulator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <vector>

namespace fleetpulse::simulator {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Options kTroubled{
    .gpus = 256, .progress_interval = 2 * kMinute, .failures_per_1000_node_days = 300};

void discard(Event&& /*event*/) {}

/// Runs for `length` in calls of `step`, then drains.
Truth run(const Options& options, Duration length, Duration step, const Sink& sink) {
  Simulator fleet(options);
  while (fleet.now() < options.start + length) {
    fleet.run_until(std::min(fleet.now() + step, options.start + length), sink);
  }
  fleet.drain(sink);
  return fleet.truth();
}

std::vector<Event> events_of(const Options& options, Duration step = kDay) {
  std::vector<Event> events;
  run(options, kDay, step, [&](Event&& event) { events.push_back(std::move(event)); });
  return events;
}

TEST(Simulator, TheSeedDecidesTheEvents) {
  EXPECT_TRUE(events_of({.gpus = 64}) == events_of({.gpus = 64}));
  EXPECT_FALSE(events_of({.gpus = 64}) == events_of({.seed = 2, .gpus = 64}));
}

TEST(Simulator, ManySmallStepsEqualOneBigStep) {
  EXPECT_TRUE(events_of(kTroubled, Duration{7001}) == events_of(kTroubled));
}

TEST(Simulator, EmitsEveryFleetEventTypeInTimeOrder) {
  Time last = kTroubled.start;
  std::set<std::size_t> types;
  run(kTroubled, 10 * kDay, kDay, [&](Event&& event) {
    ASSERT_GE(time_of(event), last);
    last = time_of(event);
    types.insert(type_index_of(event));
  });
  // Firmware updates are too rare to count on here.
  for (std::size_t type = 0; kEventTypes[type] != "node.maintenance"; ++type) {
    EXPECT_TRUE(types.contains(type) || kEventTypes[type].starts_with("pod.") ||
                kEventTypes[type] == "job.error")
        << kEventTypes[type];
  }
}

TEST(Simulator, JobsStartOnlyOnFreeGpusOfSoundNodesAndAllEnd) {
  std::map<std::string, double> busy_gpus;
  std::set<std::string> broken;
  std::map<std::string, std::shared_ptr<const Descriptors>> running;
  const auto occupy = [&](const Descriptors& job, double sign) {
    for (const std::string& node : job.nodes) {
      busy_gpus[node] += sign * *job.gpus / static_cast<double>(job.nodes.size());
      EXPECT_LE(busy_gpus[node], kGpusPerNode);
      EXPECT_FALSE(sign > 0 && broken.contains(node));
    }
  };
  run(kTroubled, 4 * kDay, kDay, [&](Event&& event) {
    if (const auto* node = std::get_if<NodeEvent>(&event.body)) {
      if (node->severity == Severity::kFatal) {
        broken.insert(node->node);
      } else if (node->type == NodeEventType::kRepaired) {
        broken.erase(node->node);
      }
    } else if (const auto* job = std::get_if<JobMessage>(&event.body)) {
      if (job->event.type == JobEventType::kStarted) {
        occupy(*(running[job->job] = job->event.descriptors), 1);
      } else if (job->event.type == JobEventType::kEnded) {
        occupy(*running.at(job->job), -1);
        running.erase(job->job);
      }
    }
  });
  EXPECT_FALSE(busy_gpus.empty());
  EXPECT_TRUE(running.empty());
  EXPECT_TRUE(broken.empty());
}

TEST(Simulator, EveryBucketIsUsedAndTheySumToAllocated) {
  const ClusterTruth truth = run(kTroubled, 10 * kDay, kDay, discard).total();
  for (const Bucket bucket : all_values<Bucket>()) {
    EXPECT_GT(truth.gpu_hours[bucket], 0) << name_of(bucket);
  }
  const auto& hours = truth.gpu_hours.values;
  EXPECT_NEAR(std::accumulate(hours.begin(), hours.end(), 0.0), truth.allocated_gpu_hours, 1e-6);
  EXPECT_EQ(truth.repairs, truth.fatal_faults);
}

TEST(Simulator, FailuresAndGoodputAreNearThePublishedOnes) {
  const Options options{
      .gpus = 16'384, .progress_interval = 5 * kMinute, .bad_node_share = 0, .job_length_scale = 3};
  const ClusterTruth truth = run(options, 30 * kDay, kDay, discard).total();
  // About 230 faults are expected, so three standard deviations are a fifth.
  EXPECT_NEAR(static_cast<double>(truth.fatal_faults) / (2.048 * 30), 3.8, 0.76);
  const double reported = truth.allocated_gpu_hours - truth.gpu_hours[Bucket::kUnreported];
  EXPECT_NEAR(truth.gpu_hours[Bucket::kProductive] / reported, 0.91, 0.06);
}

TEST(Simulator, IsBusyAndVariedFromTheStart) {
  const Options options{.gpus = 32'768, .progress_interval = 5 * kMinute};
  std::set<std::string> types;
  std::set<std::string> models;
  double first_minute_gpus = 0;
  Simulator(options).run_until(options.start + 12 * kHour, [&](Event&& event) {
    const auto* job = std::get_if<JobMessage>(&event.body);
    if (job != nullptr && job->event.type == JobEventType::kStarted) {
      types.insert(job->event.descriptors->hardware);
      models.insert(job->event.descriptors->model);
      first_minute_gpus +=
          job->event.time < options.start + kMinute ? *job->event.descriptors->gpus : 0;
    }
  });
  EXPECT_EQ(types.size(), hardware().size());
  EXPECT_GT(types.size(), 20);
  EXPECT_GT(models.size(), 200);
  EXPECT_GT(first_minute_gpus, 0.9 * 32'768);
}

TEST(Simulator, RefusesAnOptionOutOfRangeByName) {
  EXPECT_THAT([] { Simulator({.gpus = 8}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("gpus must be from 64")));
}

}  // namespace
}  // namespace fleetpulse::simulator
