// Samples and jobs must fold alike however they are split, ordered, repeated or taken back.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "state/fold/cluster_fold.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/packed_numbers.h"
#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

/// Whole nodes, indices, a shared node, pods, a job known only by labels, a requeue, and jobs on
/// nodes of different sizes.
std::vector<Event> mixed_jobs() {
  return events_of(
      {"3 job.started job=whole gpus=2 nodes=a team=x", "70.25 job.ended job=whole state=preempted",
       "75 job.started job=whole", "10 job.started job=half gpus=1 nodes=b gpu_indices=1",
       "130 job.ended job=half state=failed", "50 job.started job=vague gpus=1 nodes=b",
       "62 job.ended job=vague state=completed", "20 pod.started job=pods pod=p0 node=c gpus=1",
       "40 pod.started job=pods pod=p1 node=c gpus=1",
       "90 pod.ended job=pods pod=p0 state=completed", "100 job.started job=labelled gpus=1",
       "5 job.started job=wide gpus=3 nodes=d,e", "65 job.ended job=wide state=completed",
       "65 job.started job=narrow gpus=2 nodes=d,e"});
}

/// Readings of nodes with two GPUs or one, one to a sample, at uneven times and with gaps.
std::vector<Event> ragged_samples(std::mt19937& random) {
  std::vector<Event> events;
  for (const char* node : {"a", "b", "c", "d", "e"}) {
    for (const char* gpu : {"0", "1"}) {
      if (*node == 'e' && *gpu == '1') {
        continue;
      }
      double joules = 0;
      for (double minute = 0; minute < 135;) {
        const auto labels = names("", "", "labelled", "half", "nobody");
        const GpuSample blank{.time = at_minute(minute),
                              .node = node,
                              .gpu = gpu,
                              .job = std::string{labels[random() % labels.size()]},
                              .pod = random() % 2 == 0 ? "team/p0" : ""};
        joules = random() % 20 == 0 ? 0 : joules + static_cast<double>(random() % 90'000);
        std::array samples{blank, blank, blank};
        samples[0].util = static_cast<double>(random() % 3) / 2;
        samples[1].watts = static_cast<double>(random() % 700);
        samples[2].energy_joules = joules;
        for (const GpuSample& sample : samples) {
          events.push_back({.body = sample});
        }
        minute += std::array{0., 0.1, 0.5, 1., 4., 6., 9.}[random() % 7];
      }
    }
  }
  return events;
}

std::map<std::string, std::string> activity_rows(const View& view) {
  std::map<std::string, std::string> rows;
  const KeyRange facts = kGpuSamples.under(kDefaultCluster);
  for (const KeyRange& range : {facts, KeyRange{kGpuHolds.under(kDefaultCluster).from,
                                                kSamplesThinnedUntil.under(kDefaultCluster).to}}) {
    view.scan(range.from, range.to, [&](std::string_view key, std::string_view value) {
      rows.emplace(key, value);
      return true;
    });
  }
  return rows;
}

std::map<std::string, std::string> rows_after(std::vector<Event> events) {
  Driver driver;
  return activity_rows(driver.add(std::move(events)).pipeline().publish()->store);
}

TEST(GpuSamples, FoldAlikeInAnyOrderAndNumber) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    std::vector events = ragged_samples(random);
    std::ranges::copy(mixed_jobs(), std::back_inserter(events));
    const std::map expected = rows_after(events);
    ASSERT_GT(expected.size(), 40);

    for (std::size_t copy = events.size() / 4; copy > 0; --copy) {
      const Event repeated = events[random() % events.size()];
      events.push_back(repeated);
    }
    std::ranges::shuffle(events, random);
    if (seed % 2 == 0) {  // As they come live, where each fold touches few slots.
      std::ranges::stable_sort(events, {}, [](const Event& event) { return time_of(event); });
    }
    Driver driver;
    for (const Event& event : events) {
      driver.add({event});
      if (random() % 12 == 0) {
        driver.pipeline().publish();
      }
      if (random() % 300 == 0) {
        driver.pipeline().commit();
        driver.reopen();
      }
    }
    EXPECT_TRUE(activity_rows(driver.pipeline().publish()->store) == expected);
    driver.pipeline().rebuild();
    EXPECT_TRUE(activity_rows(driver.pipeline().publish()->store) == expected);
  }
}

TEST(GpuSamples, ThatAreListedOrErasedLeaveWhatAFreshStoreWouldHave) {
  std::mt19937 random{1};
  std::vector events = ragged_samples(random);
  std::ranges::copy(mixed_jobs(), std::back_inserter(events));
  Driver driver;
  const auto snapshot = driver.add(events).pipeline().publish();

  std::vector listed = mixed_jobs();
  for (const std::string& node : sampled_nodes(snapshot->store, kDefaultCluster)) {
    for (const GpuSample& sample : gpu_samples_of(snapshot->store, kDefaultCluster, node, {})) {
      listed.push_back({.body = sample});
    }
  }
  EXPECT_EQ(Driver{}.add(listed).everything(), driver.everything());

  const TimeRange range{at_minute(55), at_minute(125)};
  const Rules rules;
  ClusterFold fold{driver.store(), rules, std::string{kDefaultCluster}, {}};
  fold.erase_samples("a", range);
  fold.erase_samples("c");
  fold.erase_samples("e");
  fold.fold({});
  std::erase_if(events, [&](const Event& event) {
    const auto* const sample = std::get_if<GpuSample>(&event.body);
    return sample != nullptr && (sample->node == "c" || sample->node == "e" ||
                                 (sample->node == "a" && range.contains(sample->time)));
  });
  EXPECT_TRUE(activity_rows(driver.store().view()) == rows_after(events));
}

TEST(GpuSamples, KeepTheirHoursSumsWhenThinned) {
  const auto sums_by_hour = [](const View& view) {
    std::map<std::string, std::array<std::int64_t, 6>> all;
    for (const KeyRange& range :
         {kJobActivity.under(kDefaultCluster), kSpareActivity.under(kDefaultCluster)}) {
      view.scan(range.from, range.to, [&](std::string_view key, std::string_view value) {
        using enum activity::Sum;
        const activity::Sums sums = decode<ActivityHour>(value).summary.total;
        all[std::string{key}] = {sums[kSampledS], sums[kIdleS],  sums[kUtil],
                                 sums[kMeteredS], sums[kJoules], sums[kIdleJoules]};
        return true;
      });
    }
    return all;
  };
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random{seed};
    const std::vector samples = ragged_samples(random);
    Driver driver;
    driver.add(mixed_jobs()).add(samples).tell({"5000 job.submitted job=later"});
    const auto before = driver.pipeline().publish();
    while (driver.pipeline().apply_retention(kDay, kDistantFuture)) {
    }
    const auto thinned = driver.pipeline().publish();
    EXPECT_FALSE(activity_rows(thinned->store) == activity_rows(before->store));
    EXPECT_EQ(sums_by_hour(thinned->store), sums_by_hour(before->store));
    driver.add(samples).pipeline().rebuild();
    EXPECT_EQ(sums_by_hour(driver.pipeline().publish()->store), sums_by_hour(before->store));
  }
}

TEST(PackedNumbers, ReadBackExactlyAndNoticeWhenCutShort) {
  std::mt19937_64 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::int64_t> values(random() % 121);
    const auto spread = std::uint64_t{1} << (random() % 47);
    const auto slope = static_cast<std::int64_t>(random() % 3 * 1000);
    for (std::int64_t line = 0; std::int64_t& value : values) {
      value = (line += slope) + static_cast<std::int64_t>(random() % spread) * (round % 2 + 1) - 5;
    }
    for (std::size_t index = 1; round % 3 == 0 && index < values.size(); ++index) {
      values[index] = random() % 20 == 0 ? values[index] : values[index - 1] + slope;
    }
    BitWriter writer;
    writer.write_series(values);
    const std::string bytes = std::move(writer).finish();
    std::vector<std::int64_t> read(values.size());
    BitReader{bytes}.read_series(read);
    ASSERT_EQ(read, values);
    if (!values.empty()) {
      EXPECT_THROW(BitReader{std::string_view{bytes}.substr(0, bytes.size() - 1)}.read_series(read),
                   StoreError);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::state
