#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "models/share/period.h"
#include "models/share/priority.h"
#include "models/share/squatting.h"
#include "models/share/team_report.h"
#include "models/share/usage.h"
#include "tests/models/share/fixtures.h"

namespace fleetpulse::share {
namespace {

using Figures = std::map<std::string, double>;

/// What each leaf that asks is owed of one hour on `gpus`.
Figures owed(const std::vector<Budget>& budgets, const Figures& asked, double gpus,
             Time hour = kMarch) {
  Usage usage{{}, ClusterSize{gpus}};
  for (const auto& [team, gpu_hours] : asked) {
    usage.add(hour, team, 1, 0, gpu_hours);
  }
  const BudgetTree tree{budgets, "east", 1, usage.teams()};
  const Ledger ledger = usage.ledger(tree, kDay, {});
  Figures figures;
  for (const auto& [team, unused] : asked) {
    const TeamId leaf = tree.place(team, hour);
    figures[tree[leaf].path] = std::round(ledger.totals()[leaf].owed * 1e6) / 1e6;
  }
  return figures;
}

TEST(OwedTest, WhatATeamLeavesGoesToItsSiblingsFirst) {
  const std::vector<Budget> budgets{{.team = "research", .weight = 3},
                                    {.team = "research/nlp", .weight = 2},
                                    {.team = "research/vision", .weight = 1},
                                    {.team = "product", .weight = 1}};
  const auto of = [&](double nlp, double vision) {
    return owed(budgets, {{"research/nlp", nlp}, {"research/vision", vision}, {"product", 500}},
                120);
  };
  EXPECT_EQ(of(500, 500),
            (Figures{{"research/nlp", 60}, {"research/vision", 30}, {"product", 30}}));
  EXPECT_EQ(of(10, 500), (Figures{{"research/nlp", 10}, {"research/vision", 80}, {"product", 30}}));
  EXPECT_EQ(of(10, 20), (Figures{{"research/nlp", 10}, {"research/vision", 20}, {"product", 90}}));
}

TEST(OwedTest, GpuHoursAreMetFirstAndWeightsDivideTheRest) {
  const std::vector<Budget> budgets{
      {.team = "a/x", .gpu_hours = 240, .period = BudgetPeriod::kDaily},
      {.team = "b", .weight = 2},
      {.team = "c", .weight = 1}};
  EXPECT_EQ(owed(budgets, {{"a/x", 500}, {"b", 500}, {"c", 500}, {"z", 500}}, 90),
            (Figures{{"a/x", 10}, {"b", 40}, {"c", 20}, {"(default)", 20}}));
  EXPECT_EQ(owed(budgets, {{"a/x", 500}, {"b", 500}, {"c", 500}}, 90),
            (Figures{{"a/x", 12.857143}, {"b", 51.428571}, {"c", 25.714286}}));
  EXPECT_EQ(owed(budgets, {{"a/x", 500}, {"b", 30}}, 90), (Figures{{"a/x", 60}, {"b", 30}}));
}

TEST(OwedTest, ADatedBudgetLeavesEarlierHoursAlone) {
  const std::vector<Budget> budgets{{.team = "a", .weight = 1},
                                    {.team = "a", .weight = 3, .from = kMarch + kDay},
                                    {.team = "b", .weight = 1, .from = kMarch + kDay},
                                    {.team = "a", .cluster = "west", .weight = 9}};
  const Figures asked{{"a", 500}, {"b", 500}};
  EXPECT_EQ(owed(budgets, asked, 100), (Figures{{"a", 50}, {"(default)", 50}}));
  EXPECT_EQ(owed(budgets, asked, 100, kMarch + kDay), (Figures{{"a", 75}, {"b", 25}}));
}

TEST(OwedTest, ATeamWithoutWeightGetsOnlyWhatIsLeft) {
  const std::vector<Budget> budgets{{.team = "a", .weight = 1}, {.team = "spot", .weight = 0}};
  EXPECT_EQ(owed(budgets, {{"a", 500}, {"spot", 500}}, 100), (Figures{{"a", 100}, {"spot", 0}}));
  EXPECT_EQ(owed(budgets, {{"a", 70}, {"spot", 500}}, 100), (Figures{{"a", 70}, {"spot", 30}}));
}

TEST(BudgetTreeTest, UnknownTeamsLandInTheNearestDefault) {
  const std::vector<Budget> budgets{{.team = "a/x", .weight = 1}};
  const BudgetTree tree{budgets, "east"};
  const std::map<std::string, std::string> cases{
      {"a/x", "a/x"},      {"a/x/deep", "a/x"}, {"a/y", "a/(default)"}, {"a", "a/(default)"},
      {"ax", "(default)"}, {"", "(default)"},   {"/a/x", "(default)"},  {"(default)", "(default)"}};
  for (const auto& [team, leaf] : cases) {
    EXPECT_EQ(tree[tree.place(team, kMarch)].path, leaf) << team;
  }
}

TEST(BudgetTreeTest, OfAFloodOfTeamsTheLargestKeepAPlace) {
  TeamDemands seen{{"zebra", 100}};
  for (std::size_t index = 0; index < kMaxUnbudgetedTeams; ++index) {
    seen[std::to_string(index)] = 2;
    seen["zoo/" + std::to_string(index)] = 1;
  }
  const BudgetTree tree{{}, "east", 1, seen};
  EXPECT_EQ(tree.size(), kMaxUnbudgetedTeams + 2);
  EXPECT_EQ(tree.teams_left_out(), kMaxUnbudgetedTeams + 2);
  EXPECT_EQ(tree[tree.place("zebra", kMarch)].path, "zebra");
  EXPECT_EQ(tree[tree.place("zoo/1", kMarch)].path, "zoo");
}

TEST(BudgetErrorTest, NamesTheBudgetThatBreaksTheTree) {
  std::vector<Budget> budgets{{.team = "a", .gpu_hours = 700, .period = BudgetPeriod::kWeekly},
                              {.team = "a/x", .gpu_hours = 60, .period = BudgetPeriod::kDaily},
                              {.team = "a/y/z", .gpu_hours = 40, .period = BudgetPeriod::kDaily}};
  EXPECT_FALSE(find_budget_error(budgets));
  const auto culprit_with = [budgets](const Budget& more) {
    std::vector<Budget> all = budgets;
    all.push_back(more);
    return find_budget_error(all).value_or(BudgetError{.budget = 99}).budget;
  };
  EXPECT_EQ(culprit_with({.team = "a/w", .gpu_hours = 1}), 3);
  EXPECT_EQ(culprit_with({.team = "a", .gpu_hours = 700, .from = kMarch}), 3);
  EXPECT_EQ(culprit_with({.team = "a/w", .cluster = "west", .gpu_hours = 1}), 3);
  EXPECT_EQ(culprit_with({.team = "a/x", .weight = 1}), 3);
  EXPECT_EQ(culprit_with({.team = "a//x", .weight = 1}), 3);
  EXPECT_EQ(culprit_with({.team = "a/w", .weight = 1}), 99);
}

TEST(OwedTest, EveryDivisionIsWholeFairAndWithinDemand) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const BudgetTree tree{random_budgets(random), "east"};
    const Time now = kMarch + draw(random, 0, 40) * kHour;
    std::vector<double> demand(tree.size());
    for (int job = 0; job < 8; ++job) {
      demand[tree.place(random_team(random), now)] += draw(random, 0, 40);
    }
    tree.roll_up(demand);
    const double supply = draw(random, 1, 200);
    const std::vector<double> nominal = tree.nominal_gpus(now, supply);
    const std::vector<double> parts = divide(tree, nominal, demand, supply);

    EXPECT_NEAR(parts[kRoot], std::min(supply, demand[kRoot]), 1e-9);
    for (TeamId team = kRoot; team < tree.size(); ++team) {
      EXPECT_LE(parts[team], demand[team] + 1e-9);
      EXPECT_GE(parts[team], std::min(demand[team], nominal[team]) - 1e-9);
      double below = tree[team].children.empty() ? parts[team] : 0;
      for (const TeamId child : tree[team].children) {
        below += parts[child];
      }
      EXPECT_NEAR(below, parts[team], 1e-9);
    }
  }
}

TEST(UsageTest, CapacityLeavesOutOutagesAndTimeThatIsNotKnown) {
  Usage usage{{kMarch + 30 * kMinute, kMarch + 3 * kHour}, ClusterSize{100}};
  usage.add_outage({kMarch + 90 * kMinute, kMarch + 150 * kMinute}, 10);
  usage.add(kMarch, "a", 1, 48, 0);
  EXPECT_DOUBLE_EQ(*usage.supply({}).capacity_gpu_hours, 240);
  EXPECT_DOUBLE_EQ(*usage.supply({}).utilization(), 0.2);
  EXPECT_FALSE(Usage({kMarch, kMarch + kHour}, std::nullopt).supply({}).utilization());
}

TEST(UsageTest, AnExpensiveGpuCountsForMore) {
  Site site{.share = {.reference_hardware = "h100"}};
  site.hardware.add("h100", {.cost_per_gpu_hour = 4});
  site.hardware.add("t4", {.cost_per_gpu_hour = 1});
  EXPECT_EQ(price_of("unpriced", site, "east", kMarch), 1);
  Usage usage{{}, ClusterSize{16}};
  usage.add(kMarch, "a", price_of("h100", site, "east", kMarch), 8, 100);
  usage.add(kMarch, "b", price_of("T4", site, "east", kMarch), 8, 100);
  const BudgetTree tree{{}, "east", 1, usage.teams()};
  const Balance cheap = usage.ledger(tree, kDay, {}).totals()[id_of(tree, "b")];
  EXPECT_DOUBLE_EQ(cheap.received, 2);
  EXPECT_DOUBLE_EQ(cheap.owed, 5);
}

TEST(LedgerTest, ABudgetRunsOutAtItsPaceAndBeginsAgainEachPeriod) {
  const std::vector<Budget> budgets{{.team = "a", .gpu_hours = 1000}};
  const BudgetTree tree{budgets, "east"};
  const TeamId team = id_of(tree, "a");
  Usage usage{{}, ClusterSize{100}};
  usage.add(kMarch - kHour, "a", 1, 100, 0);
  usage.add(kMarch, "a", 1, 100, 0);
  const Ledger ledger = usage.ledger(tree, kDay, {});
  const auto at = [&](Time now) { return *drawdown_of(ledger, team, kDistantPast, now); };
  EXPECT_EQ(at(kMarch + kDay).runs_out, kMarch + 10 * kDay);
  EXPECT_FALSE(at(kMarch + 4 * kDay).runs_out);
  EXPECT_EQ(at(kMarch + 31 * kDay).spent_gpu_hours, 0);
  EXPECT_NEAR(ledger.decayed(team, kMarch + kHour + kDay).received,
              ledger.decayed(team, kMarch + kHour).received / 2, 1e-9);
}

TEST(PeriodTest, FollowsTheCalendar) {
  const Time may = kMarch + 74 * kDay + kHour;  // Thursday the 14th.
  const auto start = [&](BudgetPeriod period) {
    return format_time(period_around(may, period, "UTC").from);
  };
  EXPECT_EQ(start(BudgetPeriod::kWeekly), "2026-05-11T00:00:00Z");
  EXPECT_EQ(start(BudgetPeriod::kQuarterly), "2026-04-01T00:00:00Z");
  EXPECT_EQ(format_time(period_around(may, BudgetPeriod::kYearly, "UTC").to),
            "2027-01-01T00:00:00Z");
}

TEST(PriorityTest, TheTopIsTheSitesOwnOrElseTheMostUrgentSeen) {
  using Seen = std::vector<std::string>;
  EXPECT_EQ(top_priority(Seen{"9", "100", "gold"}, {}), "100");
  EXPECT_EQ(top_priority(Seen{"low", "normal"}, {}), "high");
  EXPECT_EQ(top_priority(Seen{"High", "URGENT"}, {}), "URGENT");
  EXPECT_EQ(top_priority(Seen{"gold"}, {}), std::nullopt);
  EXPECT_EQ(top_priority(Seen{"silver"}, {.priorities = {"silver", "gold"}}), "gold");
}

/// An attempt of two hours, with a letter for each of its first minutes: `w` steps at full
/// utilisation, `l` steps at almost none, `s` repeats its step, and `.` is silent.
std::optional<IdlePeriod> idle_period_of(const std::string& minutes, bool completed = false) {
  std::vector<JobEvent> events;
  std::int64_t step = 0;
  Time time = kMarch;
  for (const char letter : minutes) {
    time += kMinute;
    step += letter == 'w' || letter == 'l' ? 1 : 0;
    if (letter != '.') {
      events.push_back({.time = time, .step = step, .gpu_util = letter == 'l' ? 0.01 : 0.9});
    }
  }
  const Site site;
  IdlePeriodReader reader{{kMarch, kMarch + 2 * kHour}, completed, site};
  for (auto event = events.rbegin(); event != events.rend() && reader.read(*event);) {
    ++event;
  }
  return reader.idle_period();
}

TEST(SquattingTest, FindsWhyAndSinceWhenAJobHasBeenIdle) {
  const std::string work(60, 'w');
  for (const auto& [letter, cause] : {std::pair{'l', Idleness::kLowUtilization},
                                      {'s', Idleness::kNoProgress},
                                      {'.', Idleness::kNoProgress}}) {
    const IdlePeriod idle_period = idle_period_of(work + std::string(60, letter)).value();
    EXPECT_EQ(idle_period.cause, cause) << letter;
    EXPECT_EQ(idle_period.range, (TimeRange{kMarch + kHour, kMarch + 2 * kHour})) << letter;
  }
}

TEST(SquattingTest, CountsOnlyTheIdleTimeWithinTheRange) {
  const Site site;
  const Time now = kMarch + 4 * kHour;
  const goodput::Attempt attempt{
      .start = kMarch, .waiting_since = kMarch - kMinute, .sizes = {{.from = kMarch, .gpus = 8}}};
  IdlePeriodReader reader{{kMarch, now}, false, site};
  EXPECT_EQ(use_of(attempt, reader, {}, now).squatting.unknown_gpu_hours, 32);
  for (const int step : {60, 59, 58}) {
    reader.read({.time = kMarch + step * kMinute, .step = step});
  }
  const AttemptUse whole = use_of(attempt, reader, {}, now);
  EXPECT_EQ(whole.wait_s, 60);
  EXPECT_EQ(whole.squatting.wasted_gpu_hours, 24);
  EXPECT_EQ(whole.squatting.gpus_now, 8);
  const AttemptUse last_hour = use_of(attempt, reader, {.from = now - kHour}, now);
  EXPECT_FALSE(last_hour.wait_s);
  EXPECT_EQ(last_hour.squatting.wasted_gpu_hours, 8);
}

TEST(SquattingTest, ReportsNothingThatItCannotBeSureOf) {
  const std::string gap(24, '.');
  EXPECT_FALSE(idle_period_of("")) << "it says nothing";
  EXPECT_FALSE(idle_period_of("ww")) << "it says too little";
  EXPECT_FALSE(idle_period_of(std::string(100, 'w') + std::string(20, 'l')))
      << "not for long enough";
  EXPECT_FALSE(idle_period_of(std::string(100, 'l') + std::string(20, 'w'))) << "it works again";
  EXPECT_FALSE(idle_period_of(gap + 'w' + gap + 'w' + gap + 'w')) << "it reports seldom";
  EXPECT_FALSE(idle_period_of(std::string(60, 'w'), /*completed=*/true)) << "it was finishing";
}

}  // namespace
}  // namespace fleetpulse::share
