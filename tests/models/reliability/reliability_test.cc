#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "models/reliability/checkpoints.h"
#include "models/reliability/goodput_forecast.h"
#include "models/reliability/hostlist.h"
#include "models/reliability/incidents.h"
#include "models/reliability/lemons.h"
#include "models/reliability/spares.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::reliability {
namespace {

using testing::ElementsAre;

constexpr Time kStart{};

TEST(Spares, AreLaidOutAsInThePublishedExample) {
  const Geometry geometry = Geometry{32'768, 72, 64}.with_spare_share(0.02);
  EXPECT_EQ(geometry.spare_racks, 11);
  EXPECT_EQ(geometry.racks(), 523);
  EXPECT_EQ(geometry.provisioned_gpus(), 37'656);
  EXPECT_EQ(geometry.outside_gpus(), 4888);
  EXPECT_EQ((Geometry{6400, 72, 64}.with_spare_share(0.07).spare_racks), 7);  // 7.000000000000001
}

TEST(Spares, MustCoverABurstThatTheMeanHides) {
  const std::vector<NodeOutage> burst(40, {{kStart, kStart + 2 * kDay}});
  const OutageProfile profile{burst, {kStart, kStart + 100 * kDay}, 400, {}};
  EXPECT_DOUBLE_EQ(profile.mean_nodes_down(), 0.8);
  EXPECT_EQ(profile.spare_nodes(0.99), 40);
  EXPECT_EQ(profile.spare_nodes(0.98), 0);
  EXPECT_EQ(profile.spare_nodes_if_independent(0.99), 3);
  // One rack of nine nodes, one of them spare, while a tenth of all nodes are down.
  EXPECT_NEAR(profile.chance_whole({64, 72, 64}, 8),
              0.98 + 0.02 * (std::pow(0.9, 9) + 0.9 * std::pow(0.9, 8)), 1e-9);
}

TEST(Spares, InsideADomainDoNotHelpWhereWholeRacksFail) {
  const TimeRange always{kStart, kStart + kDay};
  const std::vector<std::int64_t> racks(20, 9);
  const OutageProfile profile{std::vector<NodeOutage>(9, {always, 0}), always, 180, racks};
  EXPECT_NEAR(profile.chance_whole({64, 72, 64}, 8), 0.95, 1e-9);
  EXPECT_NEAR(profile.chance_whole({72, 72, 72}, 8), 0.95, 1e-9);
  const SpareChoice best = spare_choices(profile, {7200, 72, 64}, 8, 0.99).front();
  EXPECT_EQ(best.geometry.slice_gpus, 72);
  EXPECT_GT(best.geometry.spare_racks, 5);
}

TEST(Checkpoints, ComeAtDalysIntervals) {
  EXPECT_NEAR((CheckpointedJob{11'135, 300}.best_interval_s()), 2389, 0.5);
  EXPECT_NEAR((CheckpointedJob{11'135, 60}.best_interval_s()), 1116, 0.5);
  EXPECT_EQ((CheckpointedJob{100, 300}.best_interval_s()), 100);
}

TEST(Checkpoints, AreTimedByTheMedianOfTheTrainingBetweenThem) {
  std::vector<TimeRange> latest_first;
  for (const int minute : {300, 60, 30, 0}) {
    latest_first.push_back({kStart + minute * kMinute, kStart + (minute + 1) * kMinute});
  }
  EXPECT_EQ(timing_of(latest_first).value().interval_s, 29 * 60);
  EXPECT_EQ(timing_of(latest_first).value().write_s, 60);
  EXPECT_FALSE(timing_of(std::span{latest_first}.first(1)));
}

/// Plays a job out, failure by failure.
double played_goodput(const CheckpointedJob& job, double interval_s) {
  std::mt19937_64 random(1);
  std::exponential_distribution life_s{1 / job.mtbf_s};
  double spent_s = 0;
  double kept_s = 0;
  for (int failure = 0; failure < 20'000; ++failure) {
    const double lived_s = life_s(random);
    spent_s += lived_s;
    kept_s +=
        interval_s * std::floor(std::max(lived_s - job.restart_s, 0.) / (interval_s + job.write_s));
  }
  return kept_s / spent_s;
}

TEST(Checkpoints, GiveTheGoodputThatAPlayedOutJobHas) {
  for (int gpus = 8; gpus <= 131'072; gpus *= 4) {
    const CheckpointedJob job{50'677 * 3600.0 / gpus, 60, 300};
    for (const double interval_s : {job.best_interval_s(), 3600.}) {
      EXPECT_NEAR(job.goodput(interval_s), played_goodput(job, interval_s), 0.005) << gpus;
    }
    EXPECT_GE(job.goodput(job.best_interval_s()), job.goodput(1.2 * job.best_interval_s()));
  }
}

TEST(AForecast, LetsAFastButFlakyPoolLoseALargeJobAndKeepASmallOne) {
  const std::vector<JobGroupTotals> seen{{"east", "flaky", 8, 1e6, 200},
                                         {"east", "steady", 8, 1e6, 10}};
  const GoodputForecast forecast{seen, {}};
  const auto advantage = [&](double gpus) {
    return 1.2 * *forecast.expected_goodput("", "flaky", gpus) /
           *forecast.expected_goodput("", "steady", gpus);
  };
  EXPECT_GT(advantage(8), 1.19);
  EXPECT_LT(advantage(8192), 0.7);
}

TEST(AForecast, FallsBackOnTheFleetWhereEvidenceIsThinAndSaysNothingWithoutAny) {
  const std::vector<JobGroupTotals> seen{{"east", "old", 8, 1e6, 20}, {"east", "new", 8, 100, 0}};
  const GoodputForecast forecast{seen, {}};
  EXPECT_NEAR(*forecast.interruptions_per_hour("east", "new", 1e6), 20, 0.1);
  EXPECT_NEAR(*forecast.interruptions_per_hour("west", "unheard of", 1e6), 20, 0.1);
  EXPECT_EQ(GoodputForecast{}.expected_goodput("", "old", 8), std::nullopt);
}

struct LemonCounts {
  double flagged = 0;
  double lemons_flagged = 0;
};

/// 2,000 nodes over 90 days at 6.5 failures per 1,000 node-days, the first `lemons` at ten times.
LemonCounts count_among(std::size_t lemons, std::mt19937_64& random) {
  std::vector<NodeExposure> nodes;
  for (std::size_t node = 0; node < 2000; ++node) {
    const double days = std::uniform_real_distribution{88., 90.}(random);
    const double mean = days * 0.0065 * (node < lemons ? 10 : 1);
    nodes.push_back({std::poisson_distribution{mean}(random), days});
  }
  LemonCounts found;
  const std::vector verdicts = find_lemons(nodes);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    found.flagged += verdicts[node].is_lemon ? 1 : 0;
    found.lemons_flagged += verdicts[node].is_lemon && node < lemons ? 1 : 0;
  }
  return found;
}

TEST(Lemons, AreMostlyFlaggedAndSoundNodesMostlyNot) {
  constexpr int kFleets = 200;
  std::mt19937_64 random(1);
  LemonCounts all;
  int fleets_within_both_bars = 0;
  double most_in_a_sound_fleet = 0;
  for (int fleet = 0; fleet < kFleets; ++fleet) {
    const LemonCounts found = count_among(40, random);
    all = {all.flagged + found.flagged, all.lemons_flagged + found.lemons_flagged};
    fleets_within_both_bars += found.lemons_flagged >= std::max(0.8 * found.flagged, 28.) ? 1 : 0;
    most_in_a_sound_fleet = std::max(most_in_a_sound_fleet, count_among(0, random).flagged);
  }
  const double precision = all.lemons_flagged / all.flagged;
  const double recall = all.lemons_flagged / (40 * kFleets);
  std::cout << "precision " << precision << ", recall " << recall << ", both bars in "
            << fleets_within_both_bars << " fleets; at most " << most_in_a_sound_fleet
            << " flagged in a sound one\n";
  EXPECT_GE(precision, 0.8);
  EXPECT_GE(recall, 0.7);
  EXPECT_LT(most_in_a_sound_fleet, 10);
}

TEST(Lemons, StandOutFromTheirOwnPoolAndExposure) {
  std::vector<NodeExposure> nodes(200, {0, 90, 0});
  nodes.resize(400, {6, 90, 1});
  nodes[0] = {6, 90, 0};
  nodes[1] = {2, 1, 0};
  const std::vector verdicts = find_lemons(nodes);
  EXPECT_TRUE(verdicts[0].is_lemon);
  EXPECT_EQ(std::ranges::count(verdicts, true, &LemonVerdict::is_lemon), 1);
  EXPECT_FALSE(find_lemons(std::vector<NodeExposure>{{9, 30}}).front().is_lemon);
}

TEST(Symptoms, AreOneIncidentOnlyWhereTheyShareSomething) {
  const auto at = [](int seconds) { return kStart + std::chrono::seconds{seconds}; };
  const std::vector<Symptom> symptoms{{at(0), Cause::kMemory, "a", "n1", "r1"},
                                      {at(0), Cause::kMemory, "b", "n2", "r2"},
                                      {at(900), Cause::kGpu, "a", "n3", "r3"},
                                      {at(930), Cause::kHost, "b", "n4", "r3"},
                                      {at(2000), Cause::kNetwork, "a", "n5", "r4"},
                                      {at(2030), Cause::kNetwork, "b", "n6", "r5"},
                                      {at(2060), Cause::kNetwork, "c", "n7"},
                                      {at(3000), Cause::kSoftware, "d"},
                                      {at(3100), Cause::kSoftware, "d"},
                                      {at(3100), Cause::kSoftware, "e"}};
  std::vector<std::string> groups;
  for (const SymptomGroup& group : group_symptoms(symptoms)) {
    groups.push_back(std::string{name_of(group.scope)} + std::to_string(group.members.size()));
  }
  EXPECT_THAT(groups, ElementsAre("node1", "node1", "rack2", "burst3", "job2", "job1"));
}

TEST(Symptoms, NeedTheirRacksOnlyWhereAnotherNodeFailedAtAboutTheSameTime) {
  const std::vector<Symptom> symptoms{{kStart, Cause::kGpu, "a", "twice"},
                                      {kStart + kMinute, Cause::kGpu, "b", "twice"},
                                      {kStart + kMinute, Cause::kSoftware, "c"},
                                      {kStart + kHour, Cause::kGpu, "d", "n1"},
                                      {kStart + kHour + 2 * kMinute, Cause::kHost, "e", "n2"}};
  EXPECT_THAT(nodes_failing_together(symptoms), ElementsAre("n1", "n2"));
}

TEST(ARateChange, IsSignalledOnlyWhenLargeAndBeyondChance) {
  EXPECT_EQ(rate_change({3, 1}, {28, 28}).signal, Trend::kSteady);
  EXPECT_EQ(rate_change({9, 1}, {28, 28}).signal, Trend::kWorse);
  EXPECT_EQ(rate_change({2, 1}, {560, 28}).signal, Trend::kBetter);
  EXPECT_EQ(rate_change({11'000, 1}, {280'000, 28}).signal, Trend::kSteady);
  EXPECT_EQ(rate_change({5, 1}, {0, 0}).signal, std::nullopt);
}

TEST(AHostlist, FoldsRunsOfOneWidth) {
  const std::vector<std::string> names{"gpu03", "gpu01", "login", "gpu02", "gpu07", "gpu100", "42"};
  EXPECT_EQ(to_hostlist(names), "42,gpu[01-03,07],gpu100,login");
}

}  // namespace
}  // namespace fleetpulse::reliability
