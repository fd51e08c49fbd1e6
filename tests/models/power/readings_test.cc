#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <random>

#include "models/power/board_summary.h"
#include "models/power/hierarchy.h"
#include "models/power/profile.h"
#include "models/power/thinning.h"
#include "state/tables/power_codec.h"

namespace fleetpulse::power {
namespace {

using std::chrono::seconds;

constexpr Time kStart{seconds{1'772'359'200}};

/// Within one minute. Unless instants are `distinct`, many readings disagree about one.
std::vector<PowerReading> untidy_minute(std::mt19937_64& random, bool distinct) {
  const std::array<std::optional<double>, 3> ratings{{{}, 90, 120.5}};
  std::vector<PowerReading> readings(1 + random() % 40);
  for (std::size_t index = 0; index < readings.size(); ++index) {
    readings[index] = {.time = kStart + seconds{distinct ? index : random() % 8},
                       .watts = static_cast<double>(random() % 200) / 2,
                       .limit_watts = ratings[random() % 3],
                       .gpus = ratings[random() % 2]};
  }
  return readings;
}

TEST(Thinning, KeepsTheSameReadingsWhateverTheirOrderBatchesAndRepeats) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random{seed};
    const std::vector readings = untidy_minute(random, false);
    std::vector twice = readings;
    twice.insert(twice.end(), readings.begin(), readings.end());
    std::ranges::shuffle(twice, random);
    std::vector<PowerReading> kept;
    for (const PowerReading& reading : twice) {
      kept.push_back(reading);
      kept = random() % 2 == 0 ? thin(kept) : kept;
    }
    ASSERT_EQ(thin(kept), thin(readings)) << seed;
  }
}

TEST(Thinning, ChangesNoPeakSwingHeadroomOrLastReading) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random{seed};
    const std::vector readings = untidy_minute(random, true);
    ASSERT_EQ(summarize_minute(thin(readings)), summarize_minute(readings)) << seed;
    ASSERT_EQ(state::decode<std::vector<PowerReading>>(state::encode(readings)), readings) << seed;
  }
}

TEST(Thinning, LeavesAnHourOfNoisySecondsUnderAGigabyteAYearFor40Boards) {
  std::vector<PowerReading> hour;
  hour.reserve(3600);
  for (int second = 0; second < 3600; ++second) {
    hour.push_back({kStart + seconds{second}, 2e6 + second * 7919 % 10007 / 3.0, 2.5e6, 1152});
  }
  EXPECT_LT(state::encode(thin(hour)).size(), 1'000'000'000 / (40 * 365 * 24));
}

/// Boards of 1,000 W and 10 GPUs.
class Meters {
 public:
  void read(const std::string& board, Duration at, double watts) {
    readings_[board].push_back({kStart + at, watts, 1000, 10});
  }

  Profile over(std::vector<TimeRange> batches, const ProfileOptions& options = {}) const {
    std::vector<BoardLoad> boards;
    boards.reserve(readings_.size());
    for (const auto& [board, readings] : readings_) {
      boards.push_back({.board = board, .load_watts = 500, .limit_watts = 1000, .gpus = 10});
    }
    const auto source = [&](const std::string& board, TimeRange range) {
      std::vector readings = thin(readings_.at(board));
      std::erase_if(readings, [&](const PowerReading& at) { return !range.contains(at.time); });
      return readings;
    };
    return profile(strand(boards, std::make_shared<Hierarchy>()), {}, {}, batches, source, options);
  }

 private:
  std::map<std::string, std::vector<PowerReading>> readings_;
};

TEST(Profile, AlignsASlowMeterWithAFastOneAndDropsItOnceItIsSilent) {
  Meters meters;
  for (int second = 0; second < 3600; ++second) {
    meters.read("fast", seconds{second}, second == 100 ? 1100 : 600);
  }
  meters.read("slow", seconds{30}, 500);
  meters.read("slow", 10 * kMinute + seconds{30}, 800);

  const Time middle = kStart + 5 * kMinute;
  const Profile found = meters.over({{kStart, middle}, {middle, kStart + kHour}});
  const BoardProfile& fast = found.boards[0];
  const BoardProfile& slow = found.boards[1];
  EXPECT_EQ(slow.load.measured, 26 * kMinute);
  EXPECT_EQ(slow.load.max_rise_watts_per_minute, 30);
  EXPECT_EQ(slow.tightest, 16 * kMinute);
  EXPECT_EQ(fast.tightest, 44 * kMinute);
  EXPECT_EQ(fast.overloaded, kMinute);
  EXPECT_EQ(found.history[7].stranded_watts, 100);
  EXPECT_EQ(found.history[20].stranded_watts, 200);
  EXPECT_EQ(found.history[30].boards, 1);
  EXPECT_EQ(found.total.peak_watts, 1600);
  EXPECT_EQ(found.total.max_fall_watts_per_minute, 0) << "a meter's silence is no ramp";
}

TEST(Profile, HasTheP99ThatSortingEveryMinuteGives) {
  for (const std::size_t minutes : {1U, 99U, 100U, 101U, 1440U}) {
    std::mt19937_64 random{minutes};
    Meters meters;
    std::vector<double> loads;
    for (int minute = 0; loads.size() < minutes; ++minute) {
      meters.read("a", minute * kMinute, loads.emplace_back(random() % 900));
    }
    std::ranges::sort(loads);
    const Profile found = meters.over({{kStart, kStart + std::ssize(loads) * kMinute}});
    EXPECT_EQ(found.at_p99.load_watts, loads[(minutes * 99 + 99) / 100 - 1]) << minutes;
    EXPECT_LE(found.history.size(), 200);
  }
}

TEST(Profile, ListsAStepBetweenMinutesAndOneTransientOfEachHour) {
  Meters meters;
  for (int second = 0; second < 7200; second += 10) {
    const bool dips = second == 620 || second == 1820;
    meters.read("a", seconds{second}, second >= 5400 ? 200 : (dips ? 600 : 900));
  }
  const Profile found = meters.over({{kStart, kStart + 2 * kHour}});
  ASSERT_EQ(found.transients.size(), 4);
  EXPECT_EQ(found.transients[2].board, "a");
  EXPECT_EQ(found.transients[2].minute, kStart + 90 * kMinute);
  EXPECT_EQ(found.transients[2].movement.ramp_watts_per_minute, -700);
  EXPECT_EQ(found.transients[3].movement.swing_watts(), 300);
}

}  // namespace
}  // namespace fleetpulse::power
