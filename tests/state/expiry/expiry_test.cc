#include "state/tables/expiry.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "answers/question.h"
#include "base/http/problem.h"
#include "simulator/simulator.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/schema.h"
#include "tests/support/driver.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// 100 days on.
const Story kMuchLater{"144000 job.submitted job=later"};

Site priced_site(std::string zone = "UTC") {
  Site site{.time_zone = std::move(zone)};
  for (const char* const hardware : {"a100", "h100"}) {
    site.hardware.add(hardware, {.cost_per_gpu_hour = 2});
  }
  return site;
}

void expire(Driver& driver, Duration history = 40 * kDay) {
  while (driver.pipeline().expire(history, kDistantFuture)) {
  }
}

Json ask(Driver& driver, std::string_view path, http::Fields fields = {}) {
  return Json::parse(answers::question_at(path).answer.as_json(
      {*driver.pipeline().publish(), http::Parameters{std::move(fields)}}));
}

std::int64_t rows_in(Driver& driver, const auto& table, Name cluster = kDefaultCluster) {
  driver.pipeline().publish();
  std::int64_t rows = 0;
  table.scan_keys(driver.store().view(), table.under(cluster), [&](auto...) { ++rows; });
  return rows;
}

/// Returns how many were admitted.
std::int64_t offer(Driver& driver, std::vector<Event> events) {
  std::int64_t admitted = 0;
  for (Event& event : events) {
    if (!driver.pipeline().admit(event, InputKind::kMessage)) {
      driver.pipeline().add(std::move(event));
      ++admitted;
    }
  }
  return admitted;
}

/// Every figure that expiry must keep, by name.
std::map<std::string, double> kept_figures(Driver& driver) {
  std::map<std::string, double> figures;
  const auto take = [&](const std::string& name, const Json& row,
                        std::initializer_list<const char*> keys) {
    for (const char* const key : keys) {
      const Json leaves = row.at(key).flatten();
      for (const auto& [path, value] : leaves.items()) {
        if (value.is_number() && value != 0) {
          figures[(name + ' ').append(key).append(path)] = value;
        }
      }
    }
  };
  for (const std::string by : {"cluster", "hardware", "class", "team", "user", "day"}) {
    const Json report = ask(driver, "/v1/report", {{"by", by}});
    for (const Json& group : report.at("groups")) {
      take(by + group.at("key").dump(), group,
           {"attempts", "attempts_without_gpus", "gpu_hours", "interruptions"});
    }
  }
  const Json mtbi = ask(driver, "/v1/mtbi");
  for (const Json& cluster : mtbi.at("clusters")) {
    for (const std::string by : {"by_hardware", "by_size"}) {
      for (const Json& row : cluster.at(by)) {
        take(by + row.at("key").dump(), row, {"gpu_hours", "interruptions"});
      }
    }
    for (const Json& row : cluster.at("by_cause")) {
      take("cause" + row.at("key").dump(), row, {"interruptions"});
    }
  }
  const Json share = ask(driver, "/v1/share");
  for (const Json& team : share.at("teams")) {
    take("share" + team.at("team").dump(), team, {"received_gpu_hours"});
  }
  const Json statement = ask(driver, "/v1/statement", {{"by", "team,user"}});
  for (const Json& line : statement.at("lines")) {
    take("cost" + line.at("team").dump() + line.at("user").dump(), line,
         {"gpu_hours", "cost", "productive_cost", "lost_to_infrastructure_cost"});
  }
  take("unheld", statement, {"unheld_total"});
  return figures;
}

void expect_kept(Driver& driver, std::map<std::string, double> expected) {
  std::map actual = kept_figures(driver);
  for (const auto& [name, value] : actual) {
    expected.try_emplace(name);
  }
  for (const auto& [name, value] : expected) {
    // Which line gets a cent that is left over depends on the last digits.
    EXPECT_NEAR(actual[name], value, name.starts_with("cost") ? 0.021 : 1e-5) << name;
  }
}

TEST(Expiry, KeepsTheTotalsOfAnyEventsThroughRepeatsRebuildsAndNewRules) {
  std::int64_t emptied = 0;
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    const std::vector<Event> events = untidy_events(random);
    Site site = priced_site(seed % 2 == 0 ? "UTC" : "Asia/Kolkata");
    Driver driver{site};
    // After 100 days only the jobs that have ended expire, and after 500 all do.
    for (const char* const minute : {"144000", "720000"}) {
      offer(driver, events);
      driver.tell({std::string{minute} + " node.state node=later state=up"});
      while (seed % 3 == 0 && driver.pipeline().apply_retention(kDay, kDistantFuture)) {
      }
      const std::map expected = kept_figures(driver);
      expire(driver);
      offer(driver, events);
      expect_kept(driver, expected);
      driver.pipeline().rebuild();
      expect_kept(driver, expected);
    }
    emptied += rows_in(driver, kJobHeads) + rows_in(driver, kHourlyTotalsByTeam) == 0 ? 1 : 0;
    const std::map expected = kept_figures(driver);
    site.rules.stall_factor *= 2;
    site.rules.blame_after_stop *= 3;
    driver.reopen(site);
    EXPECT_EQ(offer(driver, events), 0);
    expect_kept(driver, expected);
  }
  EXPECT_EQ(emptied, 30);
}

TEST(Expiry, ChangesNoTotalAndNoRecentAnswerOfAFleetWhereverItCrashes) {
  const Site site = priced_site("America/New_York");
  simulator::Simulator fleet({.gpus = 128,
                              .start = kOrigin,
                              .progress_interval = 5 * kMinute,
                              .power_interval = kHour,
                              .failures_per_1000_node_days = 200});
  Driver plain{site};
  Driver expired{site, Driver::Medium::kDisk};
  std::mt19937_64 random(1);
  for (const int day : {8, 9, 12}) {
    fleet.run_until(kOrigin + day * kDay, [&](Event&& event) {
      plain.add({event});
      EXPECT_EQ(offer(expired, {std::move(event)}), 1);
    });
    expired.pipeline().commit();
    const std::map expected = kept_figures(plain);
    for (int crash = 0; crash < 3; ++crash) {
      expired.pipeline().expire(3 * kDay, kDistantFuture);
      expired.pipeline().commit();
      if (random() % 2 == 0) {
        expired.pipeline().expire(3 * kDay, kDistantFuture);
      }
      expired.reopen();
      expect_kept(expired, expected);
    }
    expire(expired, 3 * kDay);
  }
  EXPECT_LT(rows_in(expired, kJobHeads, "east"), rows_in(plain, kJobHeads, "east") / 2);
  EXPECT_LT(rows_in(expired, kFaults, "east"), rows_in(plain, kFaults, "east"));
  EXPECT_LT(rows_in(expired, kBoardHours, "east"), rows_in(plain, kBoardHours, "east") / 2);

  const http::Fields recent{{"from", ask(expired, "/v1/incidents").at("from")}};
  for (int pass = 0; pass < 2; ++pass) {
    expect_kept(expired, kept_figures(plain));
    Json report = ask(expired, "/v1/report", recent);
    report.erase("power");  // The energy between the last dropped reading and the next is gone.
    expect_json_includes(ask(plain, "/v1/report", recent).dump(), report.dump());
    EXPECT_EQ(ask(expired, "/v1/spares"), ask(plain, "/v1/spares"));
    expired.pipeline().rebuild();
  }
}

TEST(Expiry, DropsSamplesWithAllThatWasDerivedFromThem) {
  simulator::Simulator fleet({.gpus = 64, .start = kOrigin, .sample_interval = 5 * kMinute});
  Driver driver;
  fleet.run_until(kOrigin + 30 * kHour, [&](Event&& event) { driver.add({std::move(event)}); });
  EXPECT_GT(rows_in(driver, kJobActivity, "east"), 0);
  expire(driver.tell({"144000 job.submitted job=later cluster=east"}));
  EXPECT_EQ(rows_in(driver, kGpuSamples, "east") + rows_in(driver, kGpuHolds, "east") +
                rows_in(driver, kJobActivity, "east") + rows_in(driver, kSpareActivity, "east") +
                rows_in(driver, kJobGpus, "east") + rows_in(driver, kNodeGpuCounts, "east"),
            0);
}

TEST(Expiry, LeavesARunningJobWholeWithTheFaultThatItWasBlamedOn) {
  const Story old{"0 job.started gpus=8 nodes=n1", "59 gpu.fault node=n1 xid=79",
                  "60 job.ended state=failed", "90 job.started"};
  Driver plain;
  Driver driver;
  plain.tell(old + kMuchLater);
  expire(driver.tell(old + kMuchLater));
  driver.pipeline().rebuild();
  const Story end{"144001 job.ended state=completed started=90"};
  EXPECT_EQ(offer(driver, events_of(end)), 1);
  expect_kept(driver, kept_figures(plain.tell(end)));
  EXPECT_EQ(ask(driver, "/v1/report")["interruptions"]["infrastructure"], 1);
}

TEST(Expiry, KeepsAnOpenFaultAndForgetsThoseThatAreOver) {
  Driver driver;
  driver.tell({"0 gpu.fault node=open xid=79", "0 gpu.fault node=repaired xid=79",
               "9 gpu.repaired node=repaired", "0 gpu.fault node=used xid=79",
               "20 job.ended started=10 state=completed gpus=8 nodes=used",
               // This node's fault stays for the sake of a job that has run on it all along.
               "-9 job.started job=long gpus=1 nodes=shared", "0 gpu.fault node=shared xid=79",
               "20 job.ended job=short started=10 state=completed gpus=1 nodes=shared"});
  expire(driver.tell(kMuchLater));
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(rows_in(driver, kFaults), 2);
    EXPECT_EQ(ask(driver, "/v1/report", {{"from", "2026-06-01"}})["faults"]["nodes_down"], 1);
    driver.pipeline().rebuild();
  }
}

TEST(Expiry, LeavesANodeAsItStoodAndItsGaugeNoNews) {
  Story polls;
  for (int hour = 0; hour < 100; ++hour) {
    const std::string at = std::to_string(hour * 60);
    polls.push_back(at + " node.state node=n1 state=" + (hour / 10 % 2 == 0 ? "up" : "drained") +
                    (hour == 5 ? " gpus=8 driver=550" : ""));
    polls.push_back(at + " gpu.last_xid node=n1 gpu=0 xid=" + (hour < 15 ? "0" : "79"));
  }
  Driver driver;
  driver.tell(polls + kMuchLater);
  const Json capacity = ask(driver, "/v1/spares");
  expire(driver);
  EXPECT_EQ(ask(driver, "/v1/spares"), capacity);
  EXPECT_LE(rows_in(driver, kNodeStatuses), 3);
  EXPECT_EQ(rows_in(driver.tell({"144000 gpu.last_xid node=n1 gpu=0 xid=79"}), kFaults), 0);
  EXPECT_EQ(rows_in(driver.tell({"144001 gpu.last_xid node=n1 gpu=0 xid=48"}), kFaults), 1);
}

TEST(Expiry, AnswersNullOrRefusesWhatNeedsMoreThanTotals) {
  Driver driver;
  driver.tell(
      {"60 job.ended started=0 state=failed gpus=8 nodes=n1", "59 gpu.fault node=n1 xid=79"});
  expire(driver.tell(kMuchLater));
  expect_json_includes(ask(driver, "/v1/report", {{"detail", "jobs"}}).dump(),
                       R"({"gpu_hours": {"allocated": 8}, "faults": null, "incidents": null})");
  const auto expect_refusal = [&](std::string_view path, const http::Fields& fields,
                                  const char* why) {
    EXPECT_THAT([&] { ask(driver, path, fields); }, ThrowsMessage<http::Problem>(HasSubstr(why)))
        << path;
  };
  const char* const expired = "only daily totals of the time before 2026-04-30";
  for (const char* const path : {"/v1/incidents", "/v1/nodes", "/v1/availability"}) {
    expect_refusal(path, {{"from", "2026-03-01"}}, expired);
    EXPECT_EQ(ask(driver, path).at("from"), "2026-04-30T00:00:00Z");
  }
  expect_refusal("/v1/report", {{"by", "job"}, {"from", "2026-03-01"}}, expired);
  expect_refusal("/v1/report", {{"by", "hour"}, {"to", "2026-03-02"}}, expired);
  expect_refusal("/v1/statement", {{"by", "job"}, {"month", "2026-03"}}, expired);
  for (const char* const path : {"/v1/report", "/v1/mtbi", "/v1/share", "/v1/statement"}) {
    expect_refusal(path, {{"from", "2026-03-01T10:30:00Z"}}, "cannot be divided");
  }
}

TEST(Expiry, IsNotHurriedByAClockThatJumpsAhead) {
  Driver driver;
  driver.tell({"60 job.ended started=0 state=completed gpus=8", "14400 job.submitted job=b"});
  EXPECT_FALSE(driver.pipeline().expire(40 * kDay, kOrigin + 400 * kDay));
}

}  // namespace
}  // namespace fleetpulse::state
