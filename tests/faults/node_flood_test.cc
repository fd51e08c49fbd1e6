#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "state/tables/node_timeline.h"
#include "state/tables/schema.h"
#include "tests/faults/noon.h"

namespace fleetpulse::state {
namespace {

constexpr Name kCluster = "east";

using Rows = std::map<std::string, std::string>;

/// What questions read, after `events` have been added so many at a time.
Rows derived_from(const std::vector<NodeEvent>& events, std::ptrdiff_t batch) {
  Store store;
  for (auto first = events.begin(); first != events.end();) {
    const auto end = first + std::min(batch, events.end() - first);
    add_node_events(store, kCluster, "n", {std::exchange(first, end), end}, {});
  }
  Rows rows;
  for (const auto& [from, to] : {kFaults.under(kCluster), kRepairs.under(kCluster),
                                 kNodeStatuses.under(kCluster), kMaintenance.under(kCluster)}) {
    store.view().scan(from, to, [&](std::string_view key, std::string_view value) {
      rows.emplace(key, value);
      return true;
    });
  }
  return rows;
}

/// Bursts and lulls, with faults and statuses that last across many chunks.
std::vector<NodeEvent> busy_node(std::mt19937& random) {
  std::vector<NodeEvent> events;
  Time time = kNoon;
  while (events.size() < 1000) {
    time += random() % 150 == 0 ? kHour : std::chrono::seconds{random() % 4};
    NodeEvent event{.time = time, .node = "n"};
    if (const auto kind = random() % 200; kind == 0) {
      event.type = NodeEventType::kRepaired;
    } else if (kind < 3) {
      event.type = NodeEventType::kMaintenance;
      event.kind = "firmware";
    } else if (kind < 10) {
      event.type = NodeEventType::kState;
      event.state = random() % 4 == 0 ? NodeState::kUp : NodeState::kDown;
      event.driver = random() % 4 == 0 ? std::to_string(random() % 2) : "";
    } else {
      event.type = kind < 20 ? NodeEventType::kLastXid : NodeEventType::kFault;
      event.gpu = std::to_string(random() % 2);
      event.xid = random() % 30 == 0 ? 79 : 31;
    }
    events.push_back(event);
  }
  return events;
}

TEST(NodeTimeline, LateAndRepeatedEventsLeaveNoTraceOfTheirOrder) {
  for (unsigned seed = 0; seed < 9; ++seed) {
    std::mt19937 random(seed);
    std::vector<NodeEvent> events = busy_node(random);
    const Rows expected = derived_from(events, std::ssize(events));
    for (int late = 0; late < 300; ++late) {
      const auto one = events.begin() + static_cast<std::ptrdiff_t>(random() % events.size());
      if (late % 3 == 0) {
        events.push_back(*one);
      } else {
        std::rotate(one, one + 1, events.end());
      }
    }
    if (seed % 3 == 0) {
      std::ranges::reverse(events);
    }
    ASSERT_EQ(derived_from(events, 5 + 3 * seed), expected) << "seed " << seed;
  }
}

/// Three faults that are reported in turn, once a second.
std::vector<NodeEvent> long_faults() {
  std::vector<NodeEvent> flood(1000, {.node = "n", .xid = 79});
  for (int index = 0; NodeEvent& event : flood) {
    event.gpu = std::to_string(index % 3);
    event.message = std::to_string(index);
    event.time = kNoon + std::chrono::seconds{index++};
  }
  return flood;
}

TEST(NodeTimeline, AnEarlierStartToAFloodReadsOnlyItsFirstAndLastChunks) {
  const std::vector<NodeEvent> flood = long_faults();
  Store store;
  add_node_events(store, kCluster, "n", {flood.begin() + 4, flood.end()}, {});
  std::vector<Time> chunks;
  kNodeEvents.scan_keys(store.view(), kNodeEvents.under(kCluster), [&](Name, ChunkId chunk) {
    chunks.push_back(chunk.value);
    return true;
  });
  ASSERT_GT(chunks.size(), 10);
  for (std::size_t index = 1; index + 1 < chunks.size(); ++index) {
    store.put(kNodeEvents.key(kCluster, "n", {chunks[index]}), "\xff unreadable");
  }
  const FaultChanges changes =
      add_node_events(store, kCluster, "n", {flood.begin(), flood.begin() + 4}, {});
  ASSERT_EQ(changes.added.size(), 3);
  EXPECT_EQ(changes.added[0].first_fatal_report, kNoon);
  EXPECT_EQ(changes.added[0].message, "0");
  EXPECT_EQ(changes.added[0].last_report, flood.back().time);
  EXPECT_EQ(derived_from({flood.rbegin(), flood.rend()}, 50), derived_from(flood, 1000));
}

TEST(NodeTimeline, AStatusThatChangedInASkippedChunkIsNotForgotten) {
  std::vector<NodeEvent> events = long_faults();
  events[10].rack = events[500].rack = "a";
  events[300].rack = events[800].rack = "b";
  const Rows expected = derived_from(events, 1000);
  std::swap(events[0], events[998]);
  std::swap(events[500], events[999]);
  EXPECT_EQ(derived_from(events, 998), expected);
}

TEST(NodeTimeline, ADuplicateReadsOnlyItsOwnChunk) {
  const std::vector<NodeEvent> flood = long_faults();
  Store store;
  add_node_events(store, kCluster, "n", flood, {});
  const auto [from, to] = kNodeEvents.under(kCluster, Name{"n"});
  store.snapshot().scan(from, kNodeEvents.key(kCluster, "n", {kDistantPast}),
                        [&](std::string_view key, std::string_view) {
                          store.put(key, "\xff unreadable");
                          return true;
                        });
  EXPECT_TRUE(add_node_events(store, kCluster, "n", {flood[5]}, {}).added.empty());
  EXPECT_THROW(add_node_events(store, kCluster, "n", {flood[500]}, {}), StoreError);
}

TEST(NodeTimeline, AFloodOfDifferentGpusMakesFewFaultsInAnyOrder) {
  std::mt19937 random(1);
  for (const Duration spacing : {Duration{0}, Duration{1}}) {
    std::vector<NodeEvent> flood(5000, {.node = "n", .xid = 79});
    for (int index = 0; NodeEvent& event : flood) {
      event.time = kNoon + index * spacing;
      event.gpu = std::to_string(index++);
    }
    const Rows rows = derived_from(flood, 5000);
    EXPECT_EQ(rows.size(), 256 + 1);  // And the node's one status.
    std::ranges::shuffle(flood, random);
    EXPECT_EQ(derived_from(flood, 1000), rows);
  }
}

}  // namespace
}  // namespace fleetpulse::state
