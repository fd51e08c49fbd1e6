// What must hold for any events at all. FLEETPULSE_SEEDS sets how many streams are tried.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ranges>

#include "answers/jobs/jobs.h"
#include "events/node_name.h"
#include "simulator/simulator.h"
#include "state/fold/unassigned_events.h"
#include "tests/support/driver.h"
#include "tests/support/same_text.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

using goodput::Bucket;
using goodput::GpuTime;
using goodput::to_gpu_hours;

template <class Check>
void for_each_seed(Check check) {
  const char* const wanted = std::getenv("FLEETPULSE_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const int seeds = wanted != nullptr ? std::stoi(wanted) : 40;
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    check(random, untidy_events(random));
  }
}

/// Repeats some events, and moves each by up to `distance` places.
std::vector<Event> disordered(const std::vector<Event>& events, std::size_t distance,
                              std::mt19937_64& random) {
  std::multimap<std::size_t, const Event*> places;
  for (std::size_t index = 0; index < events.size(); ++index) {
    places.emplace(index + random() % distance, &events[index]);
    if (random() % 10 == 0) {
      places.emplace(index + random() % events.size(), &events[index]);
    }
  }
  std::vector<Event> result;
  for (const auto& [place, event] : places) {
    result.push_back(*event);
  }
  return result;
}

TEST(AnyEvents, GiveTheSameAnswersWhateverTheirOrderRepeatsAndRestarts) {
  for_each_seed([](std::mt19937_64& random, const std::vector<Event>& events) {
    const std::string expected = Driver{}.add(events).everything();
    for (const std::size_t distance : {1, 12, 10'000}) {
      SCOPED_TRACE("moved by up to " + std::to_string(distance));
      Driver driver;
      const std::uint64_t batch = distance > 100 ? 40 : 1 + random() % 6;
      for (const Event& event : disordered(events, distance, random)) {
        driver.add({event});
        if (random() % batch == 0) {
          driver.pipeline().publish();
        }
        if (random() % 100 == 0) {
          driver.pipeline().commit();
          driver.reopen();
        }
      }
      EXPECT_TRUE(same_text(driver.everything(), expected));
    }
  });
}

/// Adds the batches with a publication and a restart after each.
std::string everything_after(std::initializer_list<std::vector<Event>> batches) {
  Driver driver;
  for (const std::vector<Event>& batch : batches) {
    driver.add(batch).pipeline().commit();
    driver.reopen();
  }
  return driver.everything();
}

TEST(AnyEvents, GiveTheSameAnswersWheneverASecondDomainAppears) {
  const std::vector elsewhere =
      events_of({"0 node.state node=n1.west state=up", "0 node.state node=n3.west state=up"});
  for_each_seed([&](std::mt19937_64&, std::vector<Event> events) {
    for (Event& event : events) {
      std::vector<std::string> full_names;
      for (const std::string_view node : node_names_of(event)) {
        full_names.push_back(std::string{node} + ".east");
      }
      event.full_node_names = std::move(full_names);
    }
    const std::vector also_east =
        events_of({"0 node.state node=n1.east state=up", "0 node.state node=n3.east state=up"});
    EXPECT_TRUE(same_text(everything_after({also_east, events, elsewhere}),
                          everything_after({elsewhere, also_east, events})));
  });
}

TEST(AnyEvents, LeaveNoTraceInDefaultOnceAClusterKnowsThem) {
  for_each_seed([](std::mt19937_64&, std::vector<Event> unassigned) {
    std::erase_if(unassigned, [](const Event& event) { return !lacks_cluster(event); });
    ASSERT_FALSE(unassigned.empty());
    std::vector<Event> poll =
        events_of({"0 node.state node=n1 state=up", "0 node.state node=n2 state=up",
                   "0 node.state node=n3 state=up"});
    std::vector<Event> named = unassigned;
    for (std::vector<Event>* batch : {&poll, &named}) {
      for (Event& event : *batch) {
        event.cluster = "east";
      }
    }
    EXPECT_TRUE(
        same_text(everything_after({unassigned, poll, named}), everything_after({poll, named})));
  });
}

TEST(AnyEvents, GiveTheSameAnswersAfterCrashesAndARebuildOnDisk) {
  int streams = 0;
  for_each_seed([&](std::mt19937_64& random, const std::vector<Event>& events) {
    if (streams++ % 10 != 0) {
      return;
    }
    const std::vector<Event> log = disordered(events, 30, random);
    const TopicPartition partition{"events", 0};
    Driver driver{{}, Driver::Medium::kDisk};
    for (std::int64_t offset = 0; offset < std::ssize(log);) {
      driver.add({log[offset++]});
      if (random() % 10 == 0) {
        driver.pipeline().publish();
      }
      if (random() % 60 == 0) {
        driver.pipeline().commit({{partition, {offset}}});
      }
      if (random() % 200 == 0) {
        driver.reopen();
        offset = driver.pipeline().committed_positions()[partition].next_offset;
      }
    }
    const std::string expected = Driver{}.add(events).everything();
    EXPECT_TRUE(same_text(driver.everything(), expected));
    driver.pipeline().rebuild();
    driver.reopen();
    EXPECT_TRUE(same_text(driver.everything(), expected));
  });
}

/// GPUs times wall time, worked out from the attempt's bounds alone.
GpuTime allocated_to(const goodput::Attempt& attempt) {
  GpuTime allocated = 0;
  Time until = attempt.end_time();
  for (const goodput::Size& size : attempt.sizes | std::views::reverse) {
    allocated += goodput::gpu_time(size.gpus, until - size.from);
    until = size.from;
  }
  return allocated;
}

void expect_buckets_sum_to_allocated(const goodput::Totals& totals) {
  const auto& buckets = totals.buckets.values;
  EXPECT_TRUE(std::accumulate(buckets.begin(), buckets.end(), GpuTime{0}) == totals.allocated);
  EXPECT_TRUE(std::ranges::min(buckets) >= 0);
}

TEST(AnyEvents, PutEachAllocatedGpuSecondInExactlyOneBucket) {
  for_each_seed([](std::mt19937_64& /*random*/, const std::vector<Event>& events) {
    Driver driver;
    const auto snapshot = driver.add(events).pipeline().publish();
    const answers::Report hourly = answers::report(*snapshot, {.by = answers::GroupBy::kHour});
    ASSERT_FALSE(hourly.groups.empty());
    for (const answers::Group& hour : hourly.groups) {
      expect_buckets_sum_to_allocated(hour.figures.totals);
    }

    goodput::Totals of_jobs;
    for (const answers::JobSummary& job : answers::list_jobs(*snapshot, {}).jobs) {
      const answers::JobDetail detail = *answers::find_job(*snapshot, job.cluster, job.job);
      of_jobs += detail.totals;
      for (const auto& [attempt, totals, cost, usage] : detail.attempts) {
        expect_buckets_sum_to_allocated(totals);
        EXPECT_TRUE(!attempt.end || totals.allocated == allocated_to(attempt));
      }
    }
    EXPECT_TRUE(of_jobs.allocated == hourly.figures.totals.allocated);
    EXPECT_EQ(of_jobs.interruptions(), hourly.figures.totals.interruptions());
    for (const Bucket bucket : all_values<Bucket>()) {
      EXPECT_NEAR(to_gpu_hours(of_jobs.buckets[bucket]),
                  to_gpu_hours(hourly.figures.totals.buckets[bucket]), 1e-6);
    }
  });
}

void expect_agreement(const answers::Figures& found, const simulator::ClusterTruth& truth) {
  const goodput::Totals& totals = found.totals;
  EXPECT_NEAR(to_gpu_hours(totals.allocated), truth.allocated_gpu_hours, 1e-3);
  EXPECT_NEAR(to_gpu_hours(totals.queued), truth.queued_gpu_hours, 1e-3);
  // An observer knows a stall's length only to within the jitter of the pace.
  const double stall_error = 0.01 * truth.gpu_hours[simulator::Bucket::kStalled];
  for (const Bucket bucket : all_values<Bucket>()) {
    const bool follows_pace =
        bucket == Bucket::kStalled || bucket == Bucket::kProductive || bucket == Bucket::kLost;
    EXPECT_NEAR(to_gpu_hours(totals.buckets[bucket]),
                truth.gpu_hours[*from_name<simulator::Bucket>(name_of(bucket))],
                1e-3 + (follows_pace ? stall_error : 0))
        << name_of(bucket);
  }

  std::map<std::string, std::int64_t> causes;
  for (const reliability::Cause cause : all_values<reliability::Cause>()) {
    if (totals.interruptions_by_cause[cause] > 0) {
      causes[std::string{name_of(cause)}] = totals.interruptions_by_cause[cause];
    }
  }
  EXPECT_EQ(causes, truth.interruptions_by_cause);
  EXPECT_EQ(totals.attempts, truth.attempts);
  EXPECT_EQ(totals.infrastructure_interruptions, truth.infrastructure_interruptions);
  EXPECT_EQ(totals.local_interruptions, truth.local_interruptions);
  EXPECT_EQ(totals.planned_stops, truth.planned_interruptions);
  EXPECT_EQ(found.faults->count(), truth.faults);
  EXPECT_EQ(found.faults->repairs, truth.repairs);
  EXPECT_NEAR(to_seconds(found.faults->time_to_repair) / 3600, truth.repair_hours, 1e-3);
}

TEST(ASimulatedFleet, IsReportedAsItsOwnAccountHasIt) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    simulator::Simulator fleet{{.seed = seed,
                                .gpus = 512,
                                .progress_interval = 2 * kMinute,
                                .failures_per_1000_node_days = 300}};
    Driver driver;
    const auto add = [&](Event&& event) { driver.pipeline().add(std::move(event)); };
    for (int hours = 0; hours < 8 * 24; ++hours) {
      fleet.run_until(fleet.now() + kHour, add);
      driver.pipeline().publish();
    }
    fleet.drain(add);

    const answers::Report report = answers::report(*driver.pipeline().publish(), {});
    expect_agreement(report.figures, fleet.truth().total());
    EXPECT_TRUE(std::ranges::min(report.figures.totals.buckets.values) > 0);
  }
}

}  // namespace
}  // namespace fleetpulse::state
