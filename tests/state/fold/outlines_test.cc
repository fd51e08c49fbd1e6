// Outlines, rankings and long totals, held against reading every account.

#include "state/tables/outlines.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "answers/goodput/descriptions.h"
#include "answers/goodput/ledgers.h"
#include "answers/jobs/jobs.h"
#include "answers/share/cluster_history.h"
#include "answers/share/descriptions.h"
#include "base/json/writer.h"
#include "base/statistics.h"
#include "tests/support/driver.h"
#include "tests/support/same_text.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

/// Untidy events with users, and scheduler records that reach over more than two long periods.
std::vector<Event> events_of_many_owners(std::mt19937_64& random) {
  std::vector<Event> events = untidy_events(random);
  Story story;
  for (int count = 0; count < 60; ++count) {
    const auto any = [&](std::uint64_t limit) { return std::to_string(random() % limit); };
    const std::uint64_t start = 10 + random() % (50UL * 24 * 60);
    const std::string job = " job=j" + any(50) + " gpus=" + any(3) + " team=x/" + any(3) +
                            (random() % 2 == 0 ? " run=r" + any(5) : "");
    story.push_back(std::to_string(start - 10) + " job.submitted" + job);
    if (random() % 5 > 0) {
      story.push_back(std::to_string(start) + " job.started" + job);
    }
    if (random() % 8 > 0) {
      story.push_back(std::to_string(start + random() % 3000) + " job.ended state=cancelled" + job);
    }
  }
  std::ranges::move(events_of(story), std::back_inserter(events));
  for (Event& event : events) {
    if (auto* const job = std::get_if<JobMessage>(&event.body);
        job != nullptr && job->event.descriptors) {
      auto with_user = std::make_shared<Descriptors>(*job->event.descriptors);
      with_user->user = "u" + std::to_string(random() % 3);
      job->event.descriptors = with_user;
    }
  }
  return events;
}

/// Calls `check(snapshot, range)` for stores that took their events in any order.
template <class Check>
void for_each_shuffled_store(Check check) {
  for (unsigned seed = 0; seed < 12 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    std::vector<Event> events = events_of_many_owners(random);
    std::ranges::shuffle(events, random);
    Driver driver;
    for (const Event& event : events) {
      driver.add({event});
      if (random() % 30 == 0) {
        driver.pipeline().commit();
        driver.reopen();
      }
    }
    const auto snapshot = driver.pipeline().publish();
    for (const TimeRange range : {answers::range_of(*snapshot, {}),
                                  TimeRange{kOrigin + 13 * kHour, kOrigin + 40 * kDay + kMinute},
                                  TimeRange{kOrigin + 14 * kHour, kOrigin + 15 * kHour}}) {
      check(*snapshot, range);
    }
  }
}

const std::string kOutlinedCluster{kDefaultCluster};

TEST(GroupsByJobRunAndUser, AreThoseOfEveryAttempt) {
  using enum answers::GroupBy;
  for_each_shuffled_store([](const Snapshot& snapshot, TimeRange range) {
    for (const answers::GroupBy by : {kJob, kRun, kUser}) {
      std::map<std::string, goodput::Totals> sums;
      answers::JobFinder{snapshot, kOutlinedCluster}.visit_attempts(
          {&range, 1}, goodput::Ledger::kAllTime,
          [&](Name job, const goodput::Account& account, Time, const goodput::Totals& totals) {
            const Descriptors& its = account.attempt.descriptors;
            if (totals != goodput::Totals{}) {
              sums[by == kJob ? std::string{job} : by == kRun ? its.run : its.user] += totals;
            }
          });
      std::vector<std::pair<std::string, goodput::Totals>> expected{sums.begin(), sums.end()};
      std::ranges::stable_sort(expected, std::greater{},
                               [](const auto& each) { return each.second.allocated; });
      answers::ReportQuery query{.from = range.from, .to = range.to, .by = by};
      const std::string whole =
          json::to_line(answers::report(snapshot, query), answers::describe_report);
      query.limit = 100;  // A short page is ranked through the index by size.
      const answers::Report page = answers::report(snapshot, query);
      EXPECT_TRUE(same_text(json::to_line(page, answers::describe_report), whole));
      const std::vector<answers::Group>& groups = page.groups;
      ASSERT_EQ(groups.size(), expected.size()) << name_of(by);
      for (std::size_t index = 0; index < groups.size(); ++index) {
        const goodput::Totals& totals = groups[index].figures.totals;
        const auto& [name, sum] = expected[index];
        EXPECT_EQ(groups[index].key.value_or(""), name);
        // Shares of a slice are rounded in each period, so the buckets may differ by a hair.
        EXPECT_TRUE(std::tie(totals.allocated, totals.queued, totals.attempts) ==
                    std::tie(sum.allocated, sum.queued, sum.attempts));
        EXPECT_NEAR(totals.goodput().value_or(0), sum.goodput().value_or(0), 1e-9);
      }
    }
  });
}

TEST(AttemptOutlines, LeadToEveryAttemptInOrderOfEnd) {
  for_each_shuffled_store([](const Snapshot& snapshot, TimeRange range) {
    std::vector<std::pair<std::string, goodput::Attempt>> expected;
    std::vector<std::pair<std::string, goodput::Attempt>> found;
    answers::visit_attempts(snapshot, kOutlinedCluster, range,
                            [&](Name job, auto&& whole) { expected.emplace_back(job, whole); });
    answers::visit_outlines(
        snapshot, kOutlinedCluster, range,
        [](Name, const AttemptOutline& outline) { return outline.is_only_wait; },
        [&](Name job, auto&& whole) { found.emplace_back(job, whole); });
    EXPECT_TRUE(found == expected);
  });
}

TEST(HoursOfTeams, AreTheHourlyTotals) {
  for_each_shuffled_store([](const Snapshot& snapshot, TimeRange range) {
    std::map<std::string, double> expected;
    answers::visit_totals(
        snapshot, kOutlinedCluster, {.range = range, .needs_hours = true, .detail = Detail::kTeam},
        kHour, [&](Time hour, const goodput::Labels& labels, const goodput::Totals& totals) {
          if (hour < snapshot.now && totals.allocated + totals.queued > 0) {
            expected[labels.team] += goodput::to_gpu_hours(totals.allocated + totals.queued);
          }
        });
    const share::Usage usage = answers::usage_of(snapshot, kOutlinedCluster, range);
    ASSERT_EQ(usage.teams().size(), expected.size());
    for (const auto& [team, gpu_hours] : expected) {
      EXPECT_NEAR(usage.teams().at(team), gpu_hours, 1e-6);
    }
  });
}

TEST(JobOutlines, ListWhatASearchOfEveryJobDoes) {
  using answers::JobsQuery;
  for_each_shuffled_store([](const Snapshot& snapshot, TimeRange) {
    const auto ids = [&](const JobsQuery& query) {
      std::vector<std::string> found;
      std::ranges::transform(answers::list_jobs(snapshot, query).jobs, std::back_inserter(found),
                             &answers::JobSummary::job);
      return found;
    };
    for (JobsQuery query : {JobsQuery{}, JobsQuery{.state = answers::JobState::kEnded},
                            JobsQuery{.end_state = EndState::kCancelled}, JobsQuery{.team = "x"},
                            JobsQuery{.team = "x/1"}, JobsQuery{.user = "u1"}}) {
      for (const answers::JobOrder order : {answers::JobOrder::kRecent, answers::JobOrder::kGpus}) {
        query.order = order;
        query.limit = order == answers::JobOrder::kRecent ? 7 : 100;
        JobsQuery of_every_job = query;
        of_every_job.search = "";
        EXPECT_FALSE(ids(query).empty());
        EXPECT_EQ(ids(query), ids(of_every_job));
      }
    }
  });
}

TEST(APackedList, HoldsWhatWasAddedAndNotRemoved) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  Store store;
  PendingLists lists;
  const KeyRange rows = kWaitsByRun.under("east", Name{"run"});
  std::multiset<std::pair<std::string, std::string>> expected;
  const auto remove = [&](std::size_t position) {
    const auto record = std::next(expected.begin(), static_cast<std::ptrdiff_t>(position));
    lists.remove(rows.from, record->first, record->second);
    expected.erase(record);
  };
  for (int round = 0; round < 60; ++round) {
    for (int change = 0; change < 50; ++change) {
      const auto& [job, record] =
          *expected.emplace(std::to_string(random() % 300), std::string(1 + random() % 40, '\0'));
      lists.add(rows.from, job, record);
      if (random() % 3 == 0) {
        remove(random() % expected.size());
      }
    }
    lists.flush(store);
    decltype(expected) found;
    store.view().scan(rows.from, rows.to, [&](std::string_view, std::string_view row) {
      EXPECT_LT(row.size(), 8000);
      for_each_packed(row, [&](Name job, std::string_view record) { found.emplace(job, record); });
      return true;
    });
    ASSERT_EQ(found, expected);
  }
  while (!expected.empty()) {
    remove(0);
  }
  lists.flush(store);
  EXPECT_FALSE(has_rows(store.view(), rows));
}

TEST(PercentilesOfWaits, AreThoseOfSorting) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const std::size_t count : {1, 2, 10, 5000}) {
    std::vector<double> waits_s(count);
    std::ranges::generate(waits_s,
                          [&] { return to_seconds(Duration{random() >> (26 + random() % 38)}); });
    expect_json_includes(json::to_line(waits_s, answers::describe_waits),
                         json::flat_line({{"p50_s", *percentile(waits_s, 0.5)},
                                          {"p90_s", *percentile(waits_s, 0.9)},
                                          {"max_s", std::ranges::max(waits_s)}}));
  }
}

}  // namespace
}  // namespace fleetpulse::state
