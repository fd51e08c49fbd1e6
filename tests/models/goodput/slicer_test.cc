#include "models/goodput/slicer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/models/goodput/timeline.h"

namespace fleetpulse::goodput {
namespace {

/// A slicer that has seen five intervals of a step a minute, up to minute 50 and step 50.
class SlicerTest : public testing::Test {
 protected:
  SlicerTest() {
    for (int step = 0; step < 50; step += 10) {
      slicer_.waiting.push_back({at(step + 10), Part::kTraining, step, step + 10, true});
    }
    slices_until(kDistantFuture);
  }

  std::vector<Slice> slices_until(Time safe_until) {
    std::vector<Slice> slices;
    slicer_.slice(safe_until, {}, slices, attempt_);
    return slices;
  }

  std::vector<Slice> ten_steps_until(int minute) {
    slicer_.waiting.push_back({at(minute), Part::kTraining, 50, 60, true});
    return slices_until(kDistantFuture);
  }

  Slicer slicer_{at(0)};
  Attempt attempt_;
};

TEST_F(SlicerTest, AnIntervalWaitsUntilNoSpanCanReachIt) {
  slicer_.waiting.push_back({at(60), Part::kTraining, 50, 60, true});
  EXPECT_TRUE(slices_until(at(59)).empty());
  EXPECT_EQ(slicer_.last_mark(), at(60));
  EXPECT_EQ(slices_until(at(60)).size(), 1);
}

TEST_F(SlicerTest, ThreeTimesTheUsualIsNoStall) {
  EXPECT_EQ(slicer_.pace(), 60);
  EXPECT_EQ(ten_steps_until(80).at(0).stalled_share, 0);
}

TEST_F(SlicerTest, AStallIsTheTimeBeyondTheUsual) {
  EXPECT_EQ(ten_steps_until(90).at(0).stalled_share, 0.75);
}

TEST_F(SlicerTest, ACheckpointIsTakenOutAndIsNoStall) {
  slicer_.spans.push_back({JobEventType::kCheckpoint, at(55), at(85)});
  EXPECT_THAT(ten_steps_until(90),
              testing::ElementsAre(Slice{at(50), at(55), Part::kTraining, 50, 60},
                                   Slice{at(55), at(85), Part::kCheckpoint},
                                   Slice{at(85), at(90), Part::kTraining, 50, 60}));
}

TEST_F(SlicerTest, ATailStallsAsAnotherIntervalWould) {
  EXPECT_FALSE(slicer_.tail(at(80), {}).stalled);
  EXPECT_TRUE(slicer_.tail(at(81), {}).stalled);
}

TEST(SpansTest, GpusDownAddUpAcrossNodesAndAPauseCoversThem) {
  constexpr JobEventType kDown = JobEventType::kDegraded;
  const std::vector<Span> spans{{kDown, at(0), at(10), 2, "a"},
                                {kDown, at(0), at(10), 1, "a"},
                                {kDown, at(4), at(10), 8, "b"},
                                {JobEventType::kPaused, at(7), at(10)}};
  EXPECT_THAT(flatten(spans),
              testing::ElementsAre(Slice{.from = at(0), .to = at(4), .gpus_down = 2},
                                   Slice{.from = at(4), .to = at(7), .gpus_down = 10},
                                   Slice{at(7), at(10), Part::kPaused}));
}

}  // namespace
}  // namespace fleetpulse::goodput
