// Questions about recent times read indexes, where others read every node's whole history. The two
// must agree, and the first must not read more as history grows.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "answers/notices/checks.h"
#include "answers/power/stranding.h"
#include "answers/reliability/capacity.h"
#include "answers/reliability/nodes.h"
#include "answers/share/cluster_history.h"
#include "events/node_name.h"
#include "models/notices/failures.h"
#include "state/tables/board_energy.h"
#include "state/tables/node_indexes.h"
#include "state/tables/node_uses.h"
#include "tests/support/driver.h"
#include "tests/support/same_text.h"

namespace fleetpulse::state {
namespace {

using reliability::ClusterNodes;

const std::string kOneCluster{kDefaultCluster};
constexpr int kMinutesInDay = 1440;

/// A week of faults, repairs, states and jobs, on nodes of which some share a short name.
Story troubled_week(std::mt19937_64& random) {
  const auto any = [&](std::initializer_list<const char*> choices) {
    return std::data(choices)[random() % choices.size()];
  };
  Story story;
  for (std::size_t number = 0, count = 10 + random() % 500; number < count; ++number) {
    const std::uint64_t minute = 20 * (random() % 500);
    const char* const node = any({"n1", "n1", "n1", "n2", "n3", "n3.east", "n3.west", "n4"});
    const char* const event =
        any({"gpu.fault xid=79", "gpu.fault xid=48 gpu=1", "gpu.fault xid=13", "gpu.repaired",
             "gpu.repaired gpu=1", "node.state state=up", "node.state state=up gpus=4",
             "node.state state=down", "node.state state=drained gpus=8", "", ""});
    story.push_back(*event != '\0' ? fmt::format("{} {} node={}", minute, event, node)
                                   : fmt::format("{} {} job=j{} gpus=4 nodes={}", minute,
                                                 any({"job.started", "job.ended state=node_fail"}),
                                                 random() % 8, node));
  }
  return story;
}

std::string node_indexes_of(const Snapshot& snapshot) {
  std::string rows;
  for (const auto& [from, to] : {kFaultsByLastReport.under(kOneCluster), kSpells.under(kOneCluster),
                                 kNodeOutlines.under(kOneCluster)}) {
    snapshot.store.scan(from, to, [&](std::string_view key, std::string_view value) {
      rows += testing::PrintToString(key) + testing::PrintToString(value) + '\n';
      return true;
    });
  }
  return rows;
}

/// From the node's own history and every start of an attempt, with no index.
reliability::Downtime plain_downtime(const Snapshot& snapshot, const std::string& name,
                                     const reliability::NodeRecord& node) {
  std::vector<Time> starts;
  kStartsByNode.scan_keys(snapshot.store, kStartsByNode.under(kOneCluster),
                          [&](Name held, Time joined, auto...) {
                            if (may_be_same_node(held, name)) {
                              starts.push_back(joined);
                            }
                          });
  std::ranges::sort(starts);
  reliability::Downtime downtime = reliability::downtime_of(
      reliability::outages_of(node.history.faults, node.history.repairs), starts, node.statuses);
  downtime.end_at(node.in_cluster.to);
  return downtime;
}

/// What `load_nodes_failing_in` promises of the time from `since` on.
std::string recent_figures(const ClusterNodes& cluster, Time since) {
  std::string text;
  const auto add = [&](TimeRange range, double gpus = 0) {
    text += fmt::format(" {}-{} {}", range.from.time_since_epoch().count(),
                        range.to.time_since_epoch().count(), gpus);
  };
  add(cluster.watched, cluster.gpus_per_node);
  for (const auto& [name, node] : cluster.nodes) {
    text += '\n' + name;
    for (const auto& [during, gpus] : node.installed(0)) {
      add(during, gpus);
    }
    for (const TimeRange out : node.outages_of_known_length()) {
      if (out.to > since) {
        add({std::max(out.from, since), out.to});
      }
    }
    for (const reliability::NodeFailure& failure : node.failures) {
      text +=
          fmt::format(" {} {} {}", format_time(failure.time), name_of(failure.cause), failure.gpu);
    }
  }
  return text;
}

auto outages_in(const ClusterNodes& nodes, Time since) {
  std::vector<std::tuple<std::string, double, TimeRange, std::vector<Time>>> found;
  for (const notices::NodeOutage& outage : notices::outages_since(nodes, since)) {
    found.emplace_back(outage.node, outage.gpus, outage.during, outage.reports);
  }
  return found;
}

TEST(TheNodeIndexes, AgreeWithWholeHistoriesWhateverTheOrderOfEvents) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    const std::vector events = events_of(troubled_week(random));
    Driver driver;
    Driver at_once;
    for (Driver* const each : {&driver, &at_once}) {  // Two domains make nodes keep theirs.
      each->tell({"0 gpu.fault xid=13 node=n3.east", "0 gpu.fault xid=13 node=n3.west"});
      each->pipeline().publish();
    }
    for (const Event& event : events) {
      driver.add({event}).pipeline().publish();
      if (random() % 50 == 0) {
        driver.reopen();
      }
    }
    const auto snapshot = driver.pipeline().publish();
    EXPECT_TRUE(same_text(node_indexes_of(*snapshot),
                          node_indexes_of(*at_once.add(events).pipeline().publish())));

    const ClusterNodes whole = answers::load_nodes(*snapshot, kOneCluster);
    for (const auto& [name, node] : whole.nodes) {
      const reliability::Downtime expected = plain_downtime(*snapshot, name, node);
      EXPECT_EQ(node.downtime.faulted, expected.faulted) << name;
      EXPECT_EQ(node.downtime.broken, expected.broken) << name;
      EXPECT_EQ(node.downtime.out_of_service, expected.out_of_service) << name;
    }
    for (int day = 0; day < 8; ++day) {
      const TimeRange range{at_minute(day * kMinutesInDay), at_minute((day + 2) * kMinutesInDay)};
      EXPECT_EQ(
          recent_figures(answers::load_nodes_failing_in(*snapshot, kOneCluster, range), range.from),
          recent_figures(answers::load_nodes(*snapshot, kOneCluster, range), range.from));
      EXPECT_EQ(
          outages_in(answers::load_broken_nodes(*snapshot, kOneCluster, range.from, 9).records,
                     range.from),
          outages_in(whole, range.from));
    }

    driver.pipeline().rebuild();
    EXPECT_TRUE(
        same_text(node_indexes_of(*snapshot), node_indexes_of(*driver.pipeline().publish())));
  }
}

class CountedRows : public Rows {
 public:
  explicit CountedRows(View view) : view_(std::move(view)) {}

  std::optional<std::string> get(std::string_view key) const override {
    ++count;
    return view_.get(key);
  }

  void scan(std::string_view from, std::string_view to, const View::Visitor& visit) const override {
    view_.scan(from, to, [&](std::string_view key, std::string_view value) {
      ++count;
      return visit(key, value);
    });
  }

  mutable std::atomic<int> count = 0;

 private:
  View view_;
};

/// By question. Each day up to the origin, a node fails under a job and is repaired.
std::map<std::string, int> rows_read_after(int days) {
  Story story;
  for (int day = -days; day < 0; ++day) {
    const int start = day * kMinutesInDay;
    const std::string node = fmt::format("n{}", -day % 5);
    story = std::move(story) +
            Story{fmt::format("{} gpu.fault xid=79 node={}", start + 60, node),
                  fmt::format("{} node.state state=down gpus=8 node={}", start + 61, node),
                  fmt::format("{} job.ended started={} state=failed gpus=8 job=j{} nodes={}",
                              start + 62, start, -day, node),
                  fmt::format("{} node.state state=up node={}", start + 200, node),
                  fmt::format("{} power.reading board=b watts=5", start)};
  }
  Driver driver;
  Snapshot snapshot =
      *driver.tell(story + Story{"-5 gpu.fault xid=79 node=new"}).pipeline().publish();
  const auto rows = std::make_shared<CountedRows>(snapshot.store);
  snapshot.store = View{rows};

  std::map<std::string, int> read;
  answers::report(snapshot, {.from = kOrigin - kDay});
  read["report"] = rows->count.exchange(0);
  answers::capacity_now(snapshot, {});
  read["capacity"] = rows->count.exchange(0);
  answers::usage_of(snapshot, kOneCluster, {.from = kOrigin - 7 * kDay});
  read["usage"] = rows->count.exchange(0);
  for (const notices::Check check : all_values<notices::Check>()) {
    notices::Round round{.check = check};
    answers::run_check(snapshot, kOneCluster, kOrigin - 6 * kHour, round);
    read[std::string{name_of(check)}] = rows->count.exchange(0);
  }
  return read;
}

TEST(TenTimesTheHistory, MakesRecentQuestionsAndChecksReadNoMoreRows) {
  const std::map read = rows_read_after(100);  // Lemons are judged on 90 days.
  EXPECT_THAT(read, testing::Contains(testing::Pair("failures", testing::Gt(0))));
  EXPECT_EQ(rows_read_after(1000), read);
}

TEST(TooManyBrokenNodes, LeaveTheLatestAndSayFromWhenNoneIsMissing) {
  Driver driver;
  driver.tell({"1 gpu.fault xid=79 node=a", "2 gpu.fault xid=79 node=b",
               "3 gpu.fault xid=79 node=c", "0 gpu.fault xid=79 node=repaired",
               "4 gpu.repaired node=repaired"});
  const answers::BrokenNodes broken =
      answers::load_broken_nodes(*driver.pipeline().publish(), kOneCluster, kOrigin, 2);
  using testing::Key;
  EXPECT_THAT(broken.records.nodes, testing::ElementsAre(Key("b"), Key("c"), Key("repaired")));
  EXPECT_EQ(broken.complete_from, at_minute(1) + Duration{1});
}

TEST(ANodeLeftOutOfACheck, KeepsItsNoticeOpen) {
  Driver driver;
  const auto snapshot = driver.tell({"1 gpu.fault xid=79 node=a"}).pipeline().publish();
  notices::NoticeLog log;
  log.watch(kOneCluster, snapshot->now);
  notices::Round unseen{.now = snapshot->now, .heard_until = {{kOneCluster, snapshot->now}}};
  notices::Round seen = unseen;
  answers::run_check(*snapshot, kOneCluster, kOrigin, seen);
  log.apply(seen);
  seen.wall += kMinute;  // It has settled.
  log.apply(seen);
  ASSERT_EQ(log.size(), 1);

  unseen.complete_from[kOneCluster] = at_minute(2);
  log.apply(unseen);
  EXPECT_TRUE(log.after(0).front()->notice.is_open());
  unseen.complete_from.clear();
  log.apply(unseen);
  EXPECT_FALSE(log.after(0).front()->notice.is_open());
}

TEST(ABoardsEnergy, IsTheSameFromCachedDaysAfterEachLateReading) {
  for (const std::uint64_t minutes : {5, 60, 700}) {
    std::mt19937_64 random(minutes);
    Driver driver;
    for (int batch = 0; batch < 20; ++batch) {
      for (std::uint64_t count = 0; count <= 500 / minutes; ++count) {
        driver.tell({fmt::format("{} power.reading board=b watts={}",
                                 minutes * (random() % (7000 / minutes)), 1000 + random() % 1000)});
      }
      const auto snapshot = driver.pipeline().publish();
      const TimeRange range{at_minute(17), at_minute(6900)};
      power::Stranding power = answers::power_over(*snapshot, kOneCluster, range);
      answers::add_energy(*snapshot, kOneCluster, range, power);
      EXPECT_NEAR(power.energy_kwh.value_or(-1),
                  board_energy_kwh(snapshot->store, kOneCluster, "b", range).value_or(-1), 1e-9);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::state
