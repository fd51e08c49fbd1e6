#include "models/power/transient_jobs.h"

#include <gtest/gtest.h>

namespace fleetpulse::power {
namespace {

constexpr Time kDip{100 * kDay};

goodput::Attempt attempt_on(std::vector<std::string> nodes, Time start) {
  return {.start = start,
          .sizes = {{.from = start, .gpus = 16}},
          .placements = {{start, std::move(nodes)}}};
}

TEST(TransientJobsTest, ListsTheJobsOnTheBoardByTheirGpusThere) {
  Transient transient{.minute = kDip, .movement = {.since = kDip}};
  const TransientJobs::Nodes nodes{"n1", "n2"};
  TransientJobs search{transient, &nodes};
  search.add("half", attempt_on({"n1", "n9"}, kDip));
  search.add("whole", attempt_on({"n1", "n2"}, kDip - kHour));
  search.add("elsewhere", attempt_on({"n9"}, kDip));
  search.add("later", attempt_on({"n1"}, kDip + kHour));

  const std::vector<FedJob>& jobs = search.finish();
  ASSERT_EQ(transient.job_count, 2);
  EXPECT_EQ(jobs[0].job, "whole");
  EXPECT_FALSE(jobs[0].coincided[Trigger::kStart]);
  EXPECT_EQ(jobs[1].gpus, 8);
  EXPECT_TRUE(jobs[1].coincided[Trigger::kStart]);
}

TEST(TransientJobsTest, ACheckpointCoincidesIfItWasUnderWay) {
  Transient transient{.minute = kDip, .movement = {.since = kDip}};
  const TransientJobs search{transient, nullptr};
  JobEvent checkpoint{.time = kDip + 10 * kMinute};
  checkpoint.type = JobEventType::kCheckpoint;
  EXPECT_FALSE(search.is_coinciding_checkpoint(checkpoint));
  checkpoint.duration = 10 * kMinute;
  EXPECT_TRUE(search.is_coinciding_checkpoint(checkpoint));
}

}  // namespace
}  // namespace fleetpulse::power
