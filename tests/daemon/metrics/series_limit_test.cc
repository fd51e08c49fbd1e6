#include <gtest/gtest.h>

#include <set>
#include <sstream>
#include <string>

#include "answers/metrics/fleet.h"
#include "answers/metrics/label_limits.h"
#include "daemon/ingest/ingester.h"

namespace fleetpulse::metrics {
namespace {

using Scrape = std::vector<prometheus::MetricFamily>;
using Match = std::map<std::string, std::string>;

constexpr Time kNow{std::chrono::seconds{1'772'362'800}};

std::string numbered(const std::string& name, int number) {
  return name + std::to_string(number);
}

/// Collects events, and scrapes what they lead to.
class SeriesLimitTest : public testing::Test {
 protected:
  /// An hour's run that a failed node ends, so that it has every series that a job can cause.
  void run(const std::string& cluster, const std::string& hardware, const std::string& job_class,
           int gpus) {
    ++jobs_;
    events_ << R"({"type":"job.ended","started":1772359200,"time":1772362800,"state":"node_fail",)"
            << R"("job":"j)" << jobs_ << R"(","team":"t)" << jobs_ % 500 << R"(","cluster":")"
            << cluster << R"(","hardware":")" << hardware << R"(","class":")" << job_class
            << R"(","gpus":)" << gpus << "}\n";
  }

  void meter(const std::string& cluster, const std::string& board, int watts) {
    events_ << R"({"type":"power.reading","time":1772362800,"limit_watts":1000000,"cluster":")"
            << cluster << R"(","board":")" << board << R"(","watts":)" << watts << "}\n";
  }

  Scrape scrape(const Site& site = {}) {
    state::Store store;
    ingest::Ingester ingester(store, site);
    ingester.ingest(events_, {.arrival = kNow}, {.source = "test"});
    Families families;
    add_fleet(*ingester.pipeline().publish(), families);
    return std::move(families).take();
  }

 private:
  std::stringstream events_;
  int jobs_ = 0;
};

double sum(const Scrape& scrape, const std::string& metric, const Match& match = {}) {
  const auto family =
      std::ranges::find(scrape, "fleetpulse_" + metric, &prometheus::MetricFamily::name);
  if (family == scrape.end()) {
    ADD_FAILURE() << "there is no " << metric;
    return 0;
  }
  double total = 0;
  for (const prometheus::ClientMetric& series : family->metric) {
    const bool matches = std::ranges::all_of(
        match, [&](const auto& label) { return *find_label(series, label.first) == label.second; });
    total += matches ? series.gauge.value : 0;
  }
  return total;
}

void expect_bounded_and_distinct(const Scrape& scrape) {
  std::size_t count = 0;
  for (const prometheus::MetricFamily& family : scrape) {
    std::set<std::vector<prometheus::ClientMetric::Label>> distinct;
    for (const prometheus::ClientMetric& series : family.metric) {
      distinct.insert(series.label);
    }
    EXPECT_EQ(distinct.size(), family.metric.size()) << family.name;
    count += distinct.size();
  }
  testing::Test::RecordProperty("series", static_cast<int>(count));
  EXPECT_LT(count, 19'600);
  EXPECT_EQ(sum(scrape, "series_dropped"), 0);
}

TEST_F(SeriesLimitTest, AFleetOf100000GpusKeepsEveryName) {
  for (int job = 0; job < 1000; ++job) {
    run(numbered("c", job % 4), numbered("h", job % 24), numbered("k", job % 5), 100);
  }
  for (int board = 0; board < 60; ++board) {
    meter(numbered("c", board % 4), numbered("b", board), 1000);
  }
  const Scrape scraped = scrape();
  expect_bounded_and_distinct(scraped);
  EXPECT_EQ(sum(scraped, "label_values_folded"), 0);
}

TEST_F(SeriesLimitTest, AFloodOfNamesStaysUnderTheLimitAndStillAddsUp) {
  for (int job = 0; job < 3000; ++job) {
    run(numbered("c", job % 101), numbered("h", job % 7), numbered("k", job), 8);
    meter(numbered("c", job % 2), numbered("b", job), 1000);
  }
  const Scrape scraped = scrape();
  expect_bounded_and_distinct(scraped);
  EXPECT_EQ(sum(scraped, "label_values_folded", {{"label", "cluster"}}), 101 - kMaxClusters);
  EXPECT_NEAR(sum(scraped, "gpu_seconds", {{"window", "24h"}}), 3000 * 8 * 3600, 1e-3);
  EXPECT_EQ(sum(scraped, "interruptions", {{"window", "24h"}}), 3000);
  EXPECT_EQ(sum(scraped, "attempts_ended_total"), 3000);
  EXPECT_EQ(sum(scraped, "switchboard_power_watts"), 3000 * 1000);
  EXPECT_NEAR(sum(scraped, "cluster_mtbi_gpu_seconds",
                  {{"cluster", "(other)"}, {"window", "24h"}, {"scope", "all"}}),
              8 * 3600, 1e-3);
}

TEST_F(SeriesLimitTest, WhatIsConfiguredLargeOrFullKeepsItsName) {
  for (int job = 0; job < 300; ++job) {
    run(numbered("c", job), "h", "k", 8);
    run("west", numbered("h", job), numbered("k", job), 8);
    meter("west", numbered("b", job), 1000);
  }
  run("west", "z-large", "z-large", 512);
  run("west", "z-large", "z-targeted", 1);
  meter("west", "z-full", 990'000);
  const Scrape scraped =
      scrape({.clusters = {{"west", {}}}, .goodput_targets = {{"z-targeted", 0.9}}});
  EXPECT_GT(sum(scraped, "gpu_seconds", {{"cluster", "west"}, {"hardware", "z-large"}}), 0);
  EXPECT_GT(sum(scraped, "gpu_seconds", {{"class", "z-large"}}), 0);
  EXPECT_GT(sum(scraped, "gpu_seconds", {{"class", "z-targeted"}}), 0);
  EXPECT_EQ(sum(scraped, "switchboard_power_watts", {{"board", "z-full"}}), 990'000);
}

TEST_F(SeriesLimitTest, TheLargestClusterKeepsItsNameWhateverThatIs) {
  for (int job = 0; job < 30; ++job) {
    run(numbered("c", job), "h", "k", 8);
  }
  run("z-large", "h", "k", 512);
  EXPECT_EQ(sum(scrape(), "gpu_seconds", {{"cluster", "z-large"}, {"window", "24h"}}), 512 * 3600);
}

TEST_F(SeriesLimitTest, TheLargestTeamIsListedThoughOthersHaveBudgets) {
  Site site;
  for (int job = 1; job < 300; ++job) {
    run("east", "h", "k", 1);
    site.budgets.push_back({.team = numbered("t", job), .weight = 1});
  }
  run("east", "h", "k", 512);
  const Scrape scraped = scrape(site);
  EXPECT_GE(sum(scraped, "share_received_gpu_seconds", {{"window", "24h"}}), 512 * 3600);
  EXPECT_EQ(sum(scraped, "share_teams_omitted"), 300 - kMaxTeams);
}

TEST_F(SeriesLimitTest, SomethingNamedLikeTheFoldJoinsIt) {
  for (int index = 0; index < 300; ++index) {
    const std::string name = index == 0 ? std::string(kOther) : numbered("n", index);
    run(name, name, name, 8);
    meter("n1", name, 1000);
  }
  const Scrape scraped = scrape();
  expect_bounded_and_distinct(scraped);
  EXPECT_EQ(sum(scraped, "attempts_ended_total"), 300);
}

TEST(FamiliesTest, CutsTheLargestMetricShortWhenRoomRunsOut) {
  Families more;
  for (int index = 0; index < 100; ++index) {
    more.add({"many", ""}, Labels{}.with("id", numbered("n", index)), 1);
  }
  more.add({"one", ""}, {}, 1);
  Families families;
  families.add({"own", ""}, {}, 1);
  EXPECT_EQ(families.absorb(more, 10), 92);
  const Scrape scraped = std::move(families).take();
  EXPECT_EQ(sum(scraped, "many"), 8);
  EXPECT_EQ(sum(scraped, "one"), 1);
}

}  // namespace
}  // namespace fleetpulse::metrics
