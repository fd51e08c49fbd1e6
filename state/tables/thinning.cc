#include "state/tables/thinning.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <vector>

#include "models/power/thinning.h"
#include "models/reliability/repeated_polls.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

/// Thinned chunks are joined until one holds this many events.
constexpr std::size_t kEventsPerJoinedChunk = 64;

/// The chunks from `first` on that begin before `horizon`, oldest first.
std::vector<Time> chunks_between(const View& view, Name cluster, Name node, Time first,
                                 Time horizon) {
  std::vector<Time> chunks;
  kNodeEvents.scan_keys(view,
                        kNodeEvents.starting_at(ChunkId{horizon - Duration{1}}, cluster, node),
                        [&](Name, ChunkId chunk) {
                          if (chunk.value >= first) {
                            chunks.push_back(chunk.value);
                          }
                          return chunk.value > first;
                        });
  std::ranges::reverse(chunks);
  return chunks;
}

}  // namespace

std::size_t thin_node_events(Store& store, Name cluster, Name node, Time horizon) {
  const Time first = kNodesThinnedUntil.get(store.view(), cluster, node).value_or(kDistantPast);
  std::vector<Time> chunks = chunks_between(store.view(), cluster, node, first, horizon);
  if (chunks.size() < 2) {
    return 0;
  }
  kNodesThinnedUntil.put(store, cluster, node, chunks.back());
  chunks.pop_back();  // The last chunk may reach past the horizon.

  std::size_t events_read = 0;
  reliability::RepeatedPolls repeats;
  std::vector<NodeEvent> joined;
  Time joined_chunk = chunks.front();
  for (const Time chunk : chunks) {
    std::vector<NodeEvent> events = kNodeEvents.get(store.view(), cluster, node, {chunk}).value();
    events_read += events.size();
    repeats.erase_from(events);
    if (joined.size() >= kEventsPerJoinedChunk && !events.empty()) {
      kNodeEvents.put(store, cluster, node, {joined_chunk}, joined);
      joined.clear();
      joined_chunk = chunk;
    }
    if (chunk != joined_chunk) {
      kNodeEvents.erase(store, cluster, node, {chunk});
      kNodeReaders.erase(store, cluster, node, {chunk});
    }
    std::ranges::move(events, std::back_inserter(joined));
  }
  kNodeEvents.put(store, cluster, node, {joined_chunk}, joined);
  return events_read;
}

std::size_t thin_power_readings(Store& store, Name cluster, Name board, Time horizon) {
  const Time first = kBoardsThinnedUntil.get(store.view(), cluster, board).value_or(kDistantPast);
  std::vector<Time> hours;
  kPowerReadings.scan_keys(
      store.view(),
      {kPowerReadings.key(cluster, board, first), kPowerReadings.key(cluster, board, horizon)},
      [&](Name, Time hour) { hours.push_back(hour); });

  std::size_t readings_read = 0;
  for (const Time hour : hours) {
    const std::vector readings = kPowerReadings.get(store.view(), cluster, board, hour).value();
    readings_read += readings.size();
    kPowerReadings.put(store, cluster, board, hour, power::extreme_minutes(readings));
  }
  if (!hours.empty()) {
    kBoardsThinnedUntil.put(store, cluster, board, horizon);
  }
  return readings_read;
}

}  // namespace fleetpulse::state
