#include "models/power/parent_inference.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <string>

namespace fleetpulse::power {
namespace {

using Loads = std::map<std::string, double>;
using Parents = std::map<std::string, std::string>;

/// Simulated loads, which are all moved by one job, and each by noise of its own.
class MeteredHall {
 public:
  MeteredHall(std::uint64_t seed, double job_share, double own_share)
      : random_{seed}, job_share_{job_share}, own_share_{own_share} {}

  double load(double watts) { return std::round(watts * job_ * around_one(own_share_)); }
  double metered(double watts) { return watts * around_one(0.002); }

  template <class Minute>
  Parents parents_after(int minutes, Minute loads_of_minute) {
    std::map<std::string, Meter> meters;
    for (int minute = 0; minute < minutes; ++minute) {
      job_ = around_one(job_share_);
      for (const auto& [board, watts] : loads_of_minute()) {
        meters[board].readings.push_back({Time{} + minute * kMinute, watts});
      }
    }
    std::vector<Meter> listed;
    listed.reserve(meters.size());
    for (const auto& [board, meter] : meters) {
      listed.push_back({board, meter.readings});
    }
    Hierarchy hierarchy;
    infer_parents(listed, kMinute, hierarchy);
    Parents parents;
    for (const auto& [board, meter] : meters) {
      if (const Hierarchy::Link* const link = hierarchy.find(board)) {
        parents[board] = link->parent;
      }
    }
    return parents;
  }

 private:
  double around_one(double share) {
    return 1 + share * (static_cast<double>(random_() % 2001) / 1000 - 1);
  }

  std::mt19937_64 random_;
  double job_share_;
  double own_share_;
  double job_ = 1;
};

TEST(ParentInference, FindsEveryLevelAmongOtherBoardsDespiteLossesAndErrors) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    MeteredHall hall{seed, 0.3, 0.1};
    Parents expected;
    const Parents found = hall.parents_after(100, [&] {
      Loads loads{{"other", hall.load(7e5)}, {"small", hall.load(1e5)}};
      for (const std::string board : {"a", "b"}) {
        for (int number = 0; number < (board == "a" ? 2 : 7); ++number) {
          const std::string child = std::to_string(number) + board;
          const double watts = hall.load(board == "a" ? 3.5e5 : 1e5);
          loads[child] = hall.metered(watts);
          loads[board] += 1.015 * watts;
          expected[child] = board;
        }
        loads["site"] += loads[board];
        expected[board] = "site";
      }
      return loads;
    });
    EXPECT_EQ(found, expected) << seed;
  }
}

TEST(ParentInference, DoesNotMistakeFlatOrSimilarLoadsThatHappenToAddUp) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    for (const auto& [job_share, own_share] : {std::pair{0.0, 0.0}, {0.0, 0.01}, {0.4, 0.01}}) {
      for (const int minutes : {1, 3, 8, 60}) {
        MeteredHall hall{seed, job_share, own_share};
        const auto loads = [&] {
          return Loads{{"a", hall.load(8e5)},
                       {"b", hall.load(4e5)},
                       {"c", hall.load(4e5)},
                       {"d", hall.load(4e5)},
                       {"e", hall.load(8e5)}};
        };
        EXPECT_EQ(hall.parents_after(minutes, loads), Parents{}) << seed << " " << minutes;
      }
    }
  }
}

TEST(ParentInference, TakesAnExactSumOfLoadsInProportionAndOneWithAFlatPart) {
  MeteredHall hall{1, 0.3, 0};
  const auto in_proportion = [&] {
    return Loads{{"a", hall.load(7e5)}, {"b", hall.load(4e5)}, {"c", hall.load(3e5)}};
  };
  const auto partly_flat = [&] {
    return Loads{{"a", hall.load(4e5) + 3e5}, {"b", hall.load(4e5)}, {"c", 3e5}};
  };
  EXPECT_EQ(hall.parents_after(5, in_proportion), (Parents{{"b", "a"}, {"c", "a"}}));
  EXPECT_EQ(hall.parents_after(5, partly_flat), (Parents{{"b", "a"}, {"c", "a"}}));
}

TEST(ParentInference, TakesAFlatSumWhereTheNamesAgree) {
  MeteredHall hall{1, 0, 0};
  const auto of = [&](const Loads& loads) { return hall.parents_after(1, [&] { return loads; }); };
  EXPECT_EQ(of({{"msb", 7e5}, {"PDU1", 4e5}, {"PDU2", 3e5}, {"ups", 4e5}}),
            (Parents{{"PDU1", "msb"}, {"PDU2", "msb"}}));
  EXPECT_EQ(of({{"m1", 7e5}, {"m1/a", 4e5}, {"m1/b", 3e5}}),
            (Parents{{"m1/a", "m1"}, {"m1/b", "m1"}}));
  EXPECT_EQ(of({{"m1", 7e5}, {"m10", 4e5}, {"m11", 3e5}}), Parents{});
  EXPECT_EQ(of({{"msb", 9e5}, {"pdu1", 4e5}, {"pdu2", 3e5}}), Parents{});
}

TEST(ParentInference, NamesDoNotOutweighReadingsThatFollowOnlyOneMeter) {
  MeteredHall hall{1, 0, 0.03};
  const auto loads = [&] {
    const double watts = hall.load(4e5);
    return Loads{{"msb", 2 * watts}, {"pdu1", watts}, {"pdu2", hall.load(4e5)}};
  };
  EXPECT_EQ(hall.parents_after(60, loads), Parents{});
}

TEST(Hierarchy, RefusesALoop) {
  Hierarchy hierarchy;
  EXPECT_TRUE(hierarchy.add("a", {"b"}));
  EXPECT_TRUE(hierarchy.add("b", {"c"}));
  EXPECT_FALSE(hierarchy.add("c", {"a"}));
  EXPECT_EQ(hierarchy.ancestors("a").size(), 2);
}

}  // namespace
}  // namespace fleetpulse::power
