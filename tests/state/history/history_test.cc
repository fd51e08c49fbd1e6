// Imports, undos, corrections and erasures, against a fresh store that is given only what remains.
// FLEETPULSE_SEEDS sets how many histories are tried.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <random>

#include "connectors/formats/native/encoder.h"
#include "events/erased_users.h"
#include "state/history/export.h"
#include "state/tables/board_energy.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/node_indexes.h"
#include "state/tables/power_history.h"
#include "state/tables/schema.h"
#include "tests/support/driver.h"
#include "tests/support/same_text.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

using Events = std::vector<Event>;
using Random = std::mt19937_64;

using state::operator+;

Events operator+(Events events, const Events& more) {
  events.insert(events.end(), more.begin(), more.end());
  return events;
}

Events imported(const std::string& id, Events events) {
  for (Event& event : events) {
    event.import_id = id;
  }
  return events;
}

Events in_cluster(const std::string& cluster, Events events) {
  for (Event& event : events) {
    event.cluster = cluster;
  }
  return events;
}

Event undo(const std::string& id) {
  return {.body = HistoryChange{.time = kOrigin, .action = HistoryAction::kUndo, .id = id}};
}

Event erasure(HistoryChange what) {
  what.action = HistoryAction::kErase;
  what.to = what.to.value_or(kOrigin + 1000 * kDay);
  return {.body = std::move(what)};
}

Event erasure_of_user(std::string_view name) {
  return {.body =
              HistoryChange{.action = HistoryAction::kErase, .user_digest = digest_of_user(name)}};
}

/// Every answer about jobs, and the rows from which those about nodes, power, GPUs and feeds are
/// read.
std::string state_of(Driver& driver) {
  std::string text;
  const auto snapshot = driver.pipeline().publish();
  for (const auto& [name, cluster] : snapshot->clusters) {
    text += "\ninfo of " + name + ' ' + testing::PrintToString(encode(cluster.info));
    const auto add_rows = [&](const KeyRange& rows) {
      snapshot->store.scan(rows.from, rows.to, [&](std::string_view key, std::string_view value) {
        text += '\n' + testing::PrintToString(key) + testing::PrintToString(value);
        return true;
      });
    };
    [&](const std::string& in, const auto&... tables) {
      (add_rows(tables.under(in)), ...);
    }(name, kFaults, kRepairs, kNodeStatuses, kMaintenance, kPowerReadings, kBoardHours, kBoardDays,
      kLastBoardHours, kBoardParents, kInferenceSamples, kCompleteLists, kFeedOutages,
      kDailyTotalsByUser, kInterruptions, kClosedStatements, kBoardEnergy, kGpuSamples, kGpuHolds,
      kLabelledHours, kJobActivity, kJobGpus, kSpareActivity, kNodeGpuCounts, kJobHeads,
      kQueuedJobs, kWaits, kFaultsByLastReport, kSpells, kNodeOutlines);
  }
  return text + driver.everything();
}

testing::AssertionResult is_as_if_given(Driver& driver, const Events& events) {
  return same_text(state_of(driver), state_of(Driver{}.add(events)));
}

std::size_t rows_holding(const View& view, std::string_view text) {
  std::size_t rows = 0;
  view.scan("", "\xff", [&](std::string_view key, std::string_view value) {
    rows += key.find(text) != std::string_view::npos || value.find(text) != std::string_view::npos;
    return true;
  });
  return rows;
}

Events exported_from(Driver& driver) {
  std::string lines;
  // In small pages, to use the cursor.
  for (std::optional after = ExportCursor{}; after;) {
    after = export_facts(*driver.pipeline().publish(), {}, *after, 50, [&](const Event& event) {
              formats::append_json(event, lines);
              lines += '\n';
            }).next;
  }
  return events_of_json(lines);
}

void seal_all(Driver& driver) {
  driver.tell({"200000 node.state node=clock state=up"});
  while (driver.pipeline().apply_retention(kDay, at_minute(200'000))) {
  }
}

void for_each_history(const std::function<void(Random&)>& check) {
  const char* const wanted = std::getenv("FLEETPULSE_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const int seeds = wanted != nullptr ? std::stoi(wanted) : 12;
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    check(random);
  }
}

/// Jobs that are polled, start, and end or drop off the lists.
void add_polled_jobs(Random& random, Events& events) {
  std::map<int, JobList> polls;
  for (const std::string job : {"p1", "p2", "p3", "p4"}) {
    const int start = 72 + static_cast<int>(random() % 12);
    const int end = start + 1 + static_cast<int>(random() % 20);
    const auto at = [&](int poll, const char* what) {
      return std::to_string(10 * poll - 1) + what + (" job=" + job);
    };
    events = std::move(events) + events_of({at(start - 2, " job.submitted gpus=4"),
                                            at(start, " job.started gpus=4 user=ada")});
    if (random() % 2 == 0) {
      events = std::move(events) + events_of({at(end, " job.ended state=completed")});
    }
    for (int poll = start - 2; poll < end; ++poll) {
      polls[poll].jobs.push_back(
          {job, poll < start ? ListedState::kWaiting : ListedState::kRunning});
    }
  }
  for (int poll = 70; poll < 100; ++poll) {
    events.push_back({.body = JobList{at_minute(10 * poll), "slurm", "*", polls[poll].jobs}});
  }
}

/// Samples of the jobs' nodes at uneven times, one reading to each.
void add_gpu_samples(Random& random, Events& events) {
  for (const std::string node : {"n1", "n2", "n3"}) {
    for (double minute = 705; minute < 850;) {
      GpuSample sample{.time = at_minute(minute),
                       .node = node,
                       .gpu = std::to_string(random() % 2),
                       .job = node == "n3" ? "b" : "",
                       .hardware = "h100"};
      if (random() % 2 == 0) {
        sample.util = static_cast<double>(random() % 3) / 2;
      } else {
        sample.watts = static_cast<double>(random() % 700);
      }
      events.push_back({.body = std::move(sample)});
      minute += std::array{0., 0.1, 0.5, 1., 4., 7.}[random() % 6];
    }
  }
}

/// Untidy events of every kind, some of them corrected.
Events eventful_history(Random& random) {
  Events events = untidy_events(random);
  add_polled_jobs(random, events);
  add_gpu_samples(random, events);
  for (int count = 0; count < 20; ++count) {
    const Time time = at_minute(static_cast<double>(700 + random() % 9));
    const auto watts = static_cast<double>(random() % 100);
    events.push_back({.body = PowerMessage{"b1", {time, watts}, random() % 2 == 0 ? "b2" : "b3"}});
    events.push_back(
        {.body = InferenceSample{time, "s", {.hardware = "h100", .model = "m"}, watts, 1, 1.0}});
  }
  for (std::size_t count = events.size() / 15; count > 0; --count) {
    Event corrected = events[random() % events.size()];
    if (auto* const job = std::get_if<JobMessage>(&corrected.body)) {
      job->event.descriptors = std::make_shared<const Descriptors>(Descriptors{.gpus = 2});
      job->event.started.reset();
      job->event.duration /= 2;
    } else if (auto* const power = std::get_if<PowerMessage>(&corrected.body)) {
      power->reading.watts /= 2;
    } else if (auto* const node = std::get_if<NodeEvent>(&corrected.body)) {
      node->severity.reset();
      node->state = NodeState::kUp;
    }
    if (std::int64_t* const revision = revision_in(corrected)) {
      *revision = static_cast<std::int64_t>(1 + random() % 2);
      events.push_back(std::move(corrected));
    }
  }
  std::ranges::stable_sort(events, {}, time_of);
  return events;
}

/// Gives each event to one or two of the live feed and three imports, in runs.
Events shared_out(const Events& events, Random& random) {
  constexpr auto kSenders = names("", "a", "b", "c");
  const std::uint64_t run = 1 + random() % 200;
  Events sent;
  std::string_view sender;
  for (const Event& event : events) {
    sender = random() % run == 0 ? kSenders[random() % 4] : sender;
    sent.emplace_back(event).import_id = sender;
    if (random() % 5 == 0) {
      sent.emplace_back(event).import_id = kSenders[random() % 4];
    }
  }
  return sent;
}

/// Adds the events as a daemon would read a log. A crash goes back to the last commit.
void read_with_crashes(Driver& driver, const Events& log, Random& random) {
  std::size_t committed = 0;
  for (std::size_t next = 0; next < log.size();) {
    const bool is_change = std::holds_alternative<HistoryChange>(log[next].body);
    const bool publishes = random() % (is_change ? 2 : 60) == 0;
    const bool commits = random() % 150 == 0;
    const bool is_interrupted = !commits && is_change && random() % 3 == 0;
    if (is_interrupted) {
      driver.pipeline().publish();  // A store never commits events that it has not folded.
    }
    driver.add({log[next++]});
    if (publishes) {
      driver.pipeline().publish();
    }
    if (commits) {
      driver.pipeline().commit();
      committed = next;
    } else if (is_interrupted) {
      // As when a long change commits along the way: it is recorded, and not yet carried out.
      driver.store().commit();
      driver.reopen();
      next = committed;
    } else if (random() % 600 == 0) {
      driver.reopen();
      next = committed;
    }
  }
}

TEST(AnyHistory, EqualsAFreshStoreGivenWhatRemains) {
  for_each_history([](Random& random) {
    Events log = shared_out(eventful_history(random), random);
    if (const std::uint64_t order = random() % 3; order == 0) {
      std::ranges::shuffle(log, random);
    } else if (order == 1) {
      std::ranges::stable_sort(log, {}, &Event::import_id);
    }
    Events remaining = log;
    for (const std::string id : {"a", "b", "c"}) {
      if (random() % 3 != 0) {
        const std::size_t place = random() % 2 == 0 ? log.size() : random() % log.size();
        log.insert(log.begin() + static_cast<std::ptrdiff_t>(place), undo(id));
        std::erase_if(remaining, [&](const Event& event) { return event.import_id == id; });
      }
    }
    std::ranges::stable_sort(remaining, {}, time_of);
    Driver driver({}, Driver::Medium::kDisk);
    read_with_crashes(driver, log, random);
    const std::string expected = state_of(Driver{}.add(imported("", remaining)));
    EXPECT_TRUE(same_text(state_of(driver), expected));
    driver.pipeline().rebuild();
    EXPECT_TRUE(same_text(state_of(driver), expected));
  });
}

TEST(AnyHistory, IsErasedAlikeWhetherTheErasureComesFirstOrLast) {
  for_each_history([](Random& random) {
    const Events events = shared_out(eventful_history(random), random);
    const Time from = at_minute(static_cast<double>(700 + random() % 200));
    const Events changes{erasure({.job = "a", .from = from, .revision = 1}),
                         erasure({.node = "n1", .to = from}),
                         erasure({.board = "b2", .from = at_minute(30), .to = at_minute(91)}),
                         erasure_of_user("ada")};
    Driver last;
    last.add(events).pipeline().publish();
    last.add(changes).pipeline().publish();
    const std::string erased = state_of(last);
    EXPECT_NE(erased, state_of(Driver{}.add(events)));
    const Events known = events_of({"700 node.state node=other state=down"});
    EXPECT_TRUE(is_as_if_given(last.add(known), known + changes + events));
    EXPECT_TRUE(is_as_if_given(last.add(events), known + changes + events));
  });
}

TEST(AnyHistory, GivesTheSameAnswersOnceExportedAndImported) {
  for_each_history([](Random& random) {
    Events events = eventful_history(random);
    // The generator leaves fields on types that cannot have them, which JSON would not carry.
    std::string lines;
    for (const Event& event : events) {
      formats::append_json(event, lines);
    }
    Driver driver;
    driver.add(shared_out(events_of_json(lines), random));
    EXPECT_TRUE(same_text(Driver{}.add(exported_from(driver)).everything(), driver.everything()));
  });
}

TEST(AnyHistory, LosesAClustersRangeOfSamplesAndReadings) {
  for_each_history([](Random& random) {
    Events events = shared_out(eventful_history(random), random);
    std::erase_if(events, [](const Event& event) {
      return feed_of(event) != Feed::kGpuSamples && feed_of(event) != Feed::kPower;
    });
    for (Event& event : events) {
      if (auto* const power = std::get_if<PowerMessage>(&event.body)) {
        power->parent.clear();  // A board keeps its parent while it has any reading.
      }
    }
    events = events + events_of({"690 job.started gpus=2 nodes=n1 job=b"});
    const TimeRange range{at_minute(static_cast<double>(700 + random() % 50)),
                          at_minute(static_cast<double>(760 + random() % 150))};
    Driver driver;
    driver.add(events).pipeline().publish();
    driver.add({erasure({.from = range.from, .to = range.to, .revision = 2})});
    std::erase_if(events, [&](const Event& event) { return range.contains(time_of(event)); });
    EXPECT_TRUE(same_text(driver.everything(), Driver{}.add(events).everything()));
  });
}

TEST(Export, KeepsTheSpanOfSamplesThatWereThinnedOrRounded) {
  Driver driver;
  driver.tell({"0.01 gpu.sample node=n gpu=0 util=1", "0.4 gpu.sample node=n gpu=0 util=0",
               "61.01 gpu.sample node=n gpu=0 util=1"});
  EXPECT_TRUE(is_as_if_given(driver, exported_from(driver)));
}

/// A job that fills a node of four GPUs and one of two.
Events uneven_job() {
  return events_of({"70 job.ended started=0 gpus=6 nodes=n[1-2] state=completed"});
}

/// Noisy samples every ten seconds, from `first_second` on.
Events frequent_samples(const std::string& node, int gpus, int first_second, Random& random) {
  Events events;
  for (int second = first_second; second < 70 * 60; second += 10) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
      events.push_back({.body = GpuSample{.time = kOrigin + std::chrono::seconds{second},
                                          .node = node,
                                          .gpu = std::to_string(gpu)}});
      auto& sample = std::get<GpuSample>(events.back().body);
      sample.util = static_cast<double>(50 + random() % 50) / 100;
      sample.watts = static_cast<double>(500 + random() % 200);
    }
  }
  return events;
}

/// The minutes that samples have booked, to jobs and to none.
std::string activity_of(Driver& driver) {
  std::string text;
  const auto snapshot = driver.pipeline().publish();
  for (const KeyRange& rows :
       {kJobActivity.under(kDefaultCluster), kSpareActivity.under(kDefaultCluster)}) {
    snapshot->store.scan(rows.from, rows.to, [&](std::string_view key, std::string_view value) {
      text += '\n' + testing::PrintToString(key) + testing::PrintToString(value);
      return true;
    });
  }
  EXPECT_FALSE(text.empty());
  return text;
}

/// The parameter is whether retention thins the samples before and after each change.
class FrequentSamples : public testing::TestWithParam<bool> {
 protected:
  static Driver& settled(Driver& driver) {
    driver.pipeline().publish();
    if (GetParam()) {
      driver.reopen();  // A pipeline sweeps once for each horizon.
      seal_all(driver);
    }
    return driver;
  }

  static testing::AssertionResult is_booked_as(Driver& driver, const Events& events) {
    return same_text(activity_of(settled(driver)), activity_of(settled(Driver{}.add(events))));
  }

  Random random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const Events large_ = frequent_samples("n1", 4, 1, random_);
  const Events small_ = frequent_samples("n2", 2, 4, random_);
  const Events between_ = frequent_samples("n2", 3, 7, random_);
};

INSTANTIATE_TEST_SUITE_P(Retention, FrequentSamples, testing::Bool());

TEST_P(FrequentSamples, AreUndoneAmongOthersOfTheirSlotsAndOnUnevenNodes) {
  Driver driver;
  settled(driver.add(uneven_job() + small_ + imported("a", between_) + imported("b", large_)));
  EXPECT_TRUE(is_booked_as(driver.add({undo("a")}), uneven_job() + small_ + large_));
  EXPECT_TRUE(is_booked_as(driver.add({undo("b")}), uneven_job() + small_));
}

TEST_P(FrequentSamples, CountOnceIfTheyWereRepeatedBeforeAnUndo) {
  const Events live = uneven_job() + large_ + small_;
  Driver driver;
  settled(driver.add(live));
  driver.add(imported("a", small_) + imported("b", between_)).pipeline().publish();
  driver.add(small_).pipeline().publish();
  EXPECT_TRUE(is_booked_as(driver.add({undo("b")}), live));
  EXPECT_TRUE(is_booked_as(driver.add({undo("a")}), live));
}

TEST_P(FrequentSamples, AreErasedByTheMinuteWhoeverSentThem) {
  const Events earlier = events_of({"-30 gpu.sample node=n2 gpu=0 util=1"});
  Events events = uneven_job() + earlier + large_ + small_ + imported("a", between_);
  Driver driver;
  settled(driver.add(events));
  const TimeRange range{at_minute(-40), at_minute(20)};
  driver.add({erasure({.node = "n2", .from = range.from, .to = range.to})});
  std::erase_if(events, [&](const Event& event) {
    const auto* const sample = std::get_if<GpuSample>(&event.body);
    return sample != nullptr && sample->node == "n2" && range.contains(sample->time);
  });
  EXPECT_TRUE(is_booked_as(driver, events));
}

TEST_P(FrequentSamples, AreExportedWithTheirMeansAndSpan) {
  for (const Events& job : {Events{}, uneven_job()}) {
    Driver driver;
    settled(driver.add(job + large_ + small_));
    Driver copy;
    copy.add(exported_from(driver));
    EXPECT_TRUE(same_text(activity_of(copy), activity_of(driver)));
    EXPECT_TRUE(same_text(copy.everything(), driver.everything()));
  }
}

TEST(Undo, OfSamplesLeavesNeitherTheirHardwareNorAKeyForEach) {
  const Events live = events_of({"5 gpu.sample node=n gpu=0 util=1 hardware=a100"});
  Story wrong;
  for (int minute = 0; minute < 60; ++minute) {
    wrong.push_back(std::to_string(minute) + " gpu.sample node=n gpu=0 watts=9 hardware=h100");
  }
  Driver driver;
  driver.add(live).add(imported("a", events_of(wrong))).pipeline().publish();
  EXPECT_LT(rows_holding(driver.store().view(), "h100"), 4);
  EXPECT_TRUE(is_as_if_given(driver.add({undo("a")}), live));
}

TEST(Undo, KeepsTheEnergyOfHoursThatRetentionHasThinned) {
  Story live;
  for (int minute = 60; minute < 120; ++minute) {
    live.push_back(std::to_string(minute) + " power.reading board=b watts=1000");
  }
  Driver driver;
  seal_all(driver.tell(live));
  driver.add(
      imported("a", events_of({"0 power.reading board=b watts=5", "1 power.reading board=b watts=5",
                               "200 power.reading board=b watts=5"})));
  const auto snapshot = driver.add({undo("a")}).pipeline().publish();
  EXPECT_NEAR(
      board_energy_kwh(snapshot->store, kDefaultCluster, "b", {kOrigin, kOrigin + kDay}).value(),
      59. / 60, 1e-9);
}

TEST(Undo, OfEverythingLeavesOnlyItsOwnRecord) {
  Random random(1);
  Driver driver;
  driver.add(imported("a", in_cluster("east", eventful_history(random)))).pipeline().publish();
  EXPECT_TRUE(driver.add({undo("a")}).pipeline().publish()->clusters.empty());
  EXPECT_EQ(rows_holding(driver.store().view(), "east"), 0);
}

TEST(Undo, LeavesNoRowOfAJobInAClusterThatStays) {
  Story story{"0 job.submitted job=gone-queued gpus=1",
              "0 job.submitted job=gone-long gpus=8",
              "1 job.started job=gone-long gpus=8 nodes=n1.east",
              "9 job.ended job=gone-short started=5 gpus=1 state=failed",
              "0 job.submitted job=gone-waited gpus=1",
              "7 job.ended job=gone-waited state=cancelled"};
  for (int minute = 2; minute < 200; ++minute) {
    story.push_back(std::to_string(minute) +
                    " job.progress job=gone-long step=" + std::to_string(minute));
  }
  Driver driver;
  driver.tell({"0 job.started gpus=8"}).add(imported("a", events_of(story))).pipeline().publish();
  driver.add({undo("a")}).pipeline().publish();
  EXPECT_EQ(rows_holding(driver.store().view(), "gone-"), 0);
}

TEST(Undo, FollowsEventsThatMovedToTheirCluster) {
  const Events log =
      events_of({"0 job.resumed step=0", "30 job.progress step=9", "20 gpu.fault node=n1 xid=79",
                 "9 gpu.sample node=n1 gpu=0 util=1"});
  const Events jobs =
      in_cluster("east", events_of({"40 job.ended started=0 gpus=8 nodes=n1 state=failed"}));
  for (const auto& [undone, remaining] : {std::pair{"log", jobs}, {"jobs", log}}) {
    Driver driver;
    driver.add(imported("log", log)).pipeline().publish();
    ASSERT_FALSE(
        driver.add(imported("jobs", jobs)).pipeline().publish()->clusters.contains("default"));
    EXPECT_TRUE(is_as_if_given(driver.add({undo(undone)}), remaining)) << undone;
  }
}

TEST(Undo, OfAWrongClusterLetsWhatJoinedItFindTheRightOne) {
  const Events faults =
      events_of({"20 gpu.fault node=n1 xid=79", "9 gpu.sample node=n1 gpu=0 util=1"});
  const Events jobs = events_of({"40 job.ended started=0 gpus=8 nodes=n1 state=failed"});
  Driver driver;
  driver.add(imported("a", in_cluster("eats", jobs))).pipeline().publish();
  driver.add(faults).pipeline().publish();
  driver.add({undo("a")}).pipeline().publish();
  EXPECT_TRUE(
      is_as_if_given(driver.add(in_cluster("east", jobs)), in_cluster("east", jobs + faults)));
}

TEST(Undo, FollowsANodeWhoseNameWasSplit) {
  const Events east = events_of({"0 gpu.fault node=n1.east xid=79"});
  const Events rest =
      events_of({"5 gpu.fault node=n1.east xid=48", "9 gpu.fault node=n1.west xid=48"});
  Driver driver;
  driver.add(imported("a", east)).pipeline().publish();
  driver.add(rest).pipeline().publish();
  EXPECT_TRUE(is_as_if_given(driver.add({undo("a")}), rest));
}

TEST(Erasure, OfAClusterHoldsForRepeatsThatNameNone) {
  const Events jobs =
      in_cluster("east", events_of({"40 job.ended started=0 gpus=8 nodes=n1 state=failed"}));
  const Events log =
      events_of({"1 job.resumed step=0 gpus=8", "30 job.progress step=9",
                 "20 gpu.fault node=n1 xid=79", "9 gpu.sample node=n1 gpu=0 util=1"});
  const Events other = events_of({"40 job.ended started=0 gpus=4 state=failed job=other"});
  const Events change = in_cluster("east", {erasure({})});
  for (const auto& steps :
       {std::array{jobs, log, change}, {change, jobs, log}, {change, log, jobs}}) {
    Driver driver({}, Driver::Medium::kDisk);
    for (const Events& step : steps) {
      driver.add(step).pipeline().commit();
    }
    driver.reopen();
    EXPECT_TRUE(is_as_if_given(driver.add(log + other), other));
    // Another cluster's job may have the same id.
    const Events west = in_cluster("west", jobs);
    driver.add(west).pipeline().publish();
    EXPECT_TRUE(is_as_if_given(driver.add(log), other + west + log));
  }
}

TEST(LiveEvents, AreKeptTwiceOnlyInTheHoursOfAnImport) {
  Driver driver;
  driver.add(imported("a", events_of({"0 job.started gpus=8", "0 power.reading board=b watts=5"})));
  const auto bytes_of_reports = [&] {
    std::size_t bytes = 0;
    const auto [from, to] = kReports.under(kDefaultCluster);
    driver.pipeline().publish()->store.scan(from, to, [&](auto key, auto value) {
      bytes += key.size() + value.size();
      return true;
    });
    return bytes;
  };
  const std::size_t before = bytes_of_reports();
  driver.tell(
      {"60 job.progress step=1", "61 power.reading board=b watts=6", "70 gpu.fault node=n xid=79"});
  EXPECT_EQ(bytes_of_reports(), before);
  driver.tell({"59 job.progress step=1"});
  EXPECT_GT(bytes_of_reports(), before);
}

TEST(Correction, ReplacesItsDuplicatesInAnyOrder) {
  expect_story({"60 job.ended started=0 state=completed gpus=800",
                "60 job.ended started=30 state=completed gpus=16 revision=1",
                "60 job.ended started=0 state=completed gpus=8 revision=2"},
               R"({"gpu_hours": {"allocated": 8}})");
}

TEST(Correction, OfAnEndReplacesWhatEarlierEventsSaidOfTheAttempt) {
  const Story wrong{"0 job.started gpus=800", "30 job.progress step=1 gpus=800",
                    "60 job.ended started=0 state=completed gpus=800"};
  const Story right{"60 job.ended started=0 state=completed gpus=8 revision=1"};
  const char* const expected = R"({"gpu_hours": {"allocated": 8}})";
  expect_story(wrong + right, expected);
  expect_story(wrong + right + Story{"59 job.ended state=completed gpus=800"}, expected);
  expect_story(Story{"0 job.started gpus=16", "30 job.progress step=1 gpus=800"} + right,
               R"({"gpu_hours": {"allocated": 12}})");
}

TEST(Correction, OfAMistypedReadingLeavesTheMinutesTruePeak) {
  Driver driver;
  driver.tell({"0 power.reading board=b watts=700", "0.2 power.reading board=b watts=900",
               "0.4 power.reading board=b watts=8000", "0.6 power.reading board=b watts=750"});
  driver.pipeline().publish();
  driver.tell({"0.4 power.reading board=b watts=800 revision=1"});
  const std::vector kept =
      power_readings(driver.pipeline().publish()->store, kDefaultCluster, "b", {});
  EXPECT_EQ(std::ranges::max(kept, {}, &PowerReading::watts).watts, 900);
}

TEST(Correction, DoesNotReplaceALaterEndOfTheSameAttempt) {
  expect_story({"30 job.ended state=oom gpus=8 revision=1", "60 job.ended started=0 state=failed"},
               R"({"gpu_hours": {"allocated": 8}})");
}

Story long_job(const std::string& job) {
  const std::string of_job = " job=" + job;
  Story story{"0 job.started gpus=8 user=ada.lee team=nlp workload=nlp/ada.lee/train" + of_job};
  for (int minute = 1; minute < 200; ++minute) {
    story.push_back(std::to_string(minute) + " job.progress step=" + std::to_string(minute) +
                    of_job);
  }
  return story + Story{"200 job.ended state=completed" + of_job};
}

TEST(SealedJob, IsUndoneIfImportsBroughtAllOfIt) {
  Driver driver;
  seal_all(driver.add(imported("a", events_of(long_job("x"))))
               .add(imported("b", events_of(long_job("y")))));
  ASSERT_TRUE(kJobSeals.contains(driver.store().view(), kDefaultCluster, "x"));
  Driver expected;
  seal_all(expected.tell(long_job("y")));
  EXPECT_TRUE(same_text(driver.add({undo("a")}).everything(), expected.everything()));
}

TEST(SealedJob, KeepsItsLiveEventsWhenAnImportIsUndone) {
  Driver driver;
  seal_all(driver.tell(long_job("x")));
  const std::string before = driver.everything();
  driver.add(imported("a", events_of({"-500 job.ended started=-600 gpus=4 state=failed job=x",
                                      "900 job.ended started=800 gpus=4 state=failed job=x"})));
  ASSERT_NE(driver.everything(), before);
  EXPECT_TRUE(same_text(driver.add({undo("a")}).everything(), before));
}

TEST(SealedJob, IsErasedWholeAndExportedWithItsGpuHours) {
  Driver driver;
  seal_all(driver.tell(long_job("gone") + long_job("kept")));
  driver.add({erasure({.job = "gone"})});
  const char* const one_job = R"({"gpu_hours": {"allocated": 26.666667}})";
  expect_json_includes(driver.report_json(), one_job);
  EXPECT_EQ(rows_holding(driver.store().view(), "gone"), 1);  // The erasure.
  expect_json_includes(Driver{}.add(exported_from(driver)).report_json(), one_job);
}

TEST(ErasedUser, LeavesEveryRowWhileTheTeamKeepsItsHours) {
  const Events events =
      events_of(long_job("x") + Story{"300 job.submitted job=q gpus=1 user=ada.lee run=ada.lee-7"});
  const Events more =
      imported("a", events_of(long_job("y"))) +
      Events{{.body = JobList{
                  at_minute(301), "slurm", "user=ada.lee", {{"q", ListedState::kWaiting}}}}};
  Driver driver;
  seal_all(driver.add(events + more));
  const std::string by_team = driver.report_json({.by = answers::GroupBy::kTeam});
  ASSERT_GT(rows_holding(driver.store().view(), "ada.lee"), 0);
  EXPECT_EQ(driver.add({erasure_of_user("ada.lee")}).report_json({.by = answers::GroupBy::kTeam}),
            by_team);
  EXPECT_EQ(rows_holding(driver.store().view(), "ada.lee"), 0);
  driver.add(events + more).pipeline().publish();
  EXPECT_EQ(rows_holding(driver.store().view(), "ada.lee"), 0);
}

TEST(ErasedUser, IsFoundAsAWordAndNotInOtherUsersNames) {
  ErasedUsers users;
  users.add(digest_of_user("ada"));
  std::string text = "ada canada ada2 /home/ada/x ada";
  EXPECT_TRUE(users.mask_words(text));
  const std::string stand_in = "erased-" + digest_of_user("ada").substr(12);
  EXPECT_EQ(text, stand_in + " canada ada2 /home/" + stand_in + "/x " + stand_in);
  EXPECT_FALSE(users.mask_words(text));
  text = "ada-boost ada.lee x_ada (ada) by ada.";
  EXPECT_TRUE(users.mask_names(text));
  EXPECT_EQ(text, "ada-boost ada.lee x_ada (" + stand_in + ") by " + stand_in + '.');
}

TEST(ErasedUser, ChangesNobodyElsesFacts) {
  const Events others = events_of(
      {"0 job.started gpus=8 user=bo workload=llama-7b model=llama run=llama class=llama",
       "5 job.progress step=1 workload=llama-7b", "9 job.ended state=failed reason=llama",
       "0 job.started job=b gpus=8 user=llama-2 workload=nlp/llama-2/x team=llama",
       "0 job.started job=c gpus=8 workload=llama", "0 node.state node=n state=down reason=llama",
       "0 inference.sample hardware=h100 model=llama prompt_tokens=1 output_tokens=1 ttft_s=1"});
  Driver driver;
  driver.add(others).pipeline().publish();
  EXPECT_TRUE(is_as_if_given(driver.add({erasure_of_user("llama")}), others));
  EXPECT_TRUE(is_as_if_given(driver.add(others), others));
}

TEST(ErasedUser, LeavesTheirTrainersEventsClassAndOwnTeamInAnyOrder) {
  const std::array steps{
      events_of({"0 job.started gpus=8 user=qzv class=qzv-jobs team=users/qzv"}),
      events_of({"5 job.progress step=1 run=qzv-7", "9 job.ended state=failed reason=/home/qzv"}),
      Events{erasure_of_user("qzv")}};
  const std::string expected = state_of(Driver{}.add(steps[2] + steps[0] + steps[1]));
  std::array order{0U, 1U, 2U};
  do {
    Driver driver;
    for (const unsigned step : order) {
      driver.add(steps[step]).pipeline().publish();
    }
    EXPECT_TRUE(same_text(state_of(driver), expected));
    EXPECT_EQ(rows_holding(driver.store().view(), "qzv"), 0);
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace fleetpulse::state
