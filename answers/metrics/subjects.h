#pragma once

// The metrics of each subject, defined in the file of its name.

#include <string>

#include "answers/metrics/families.h"
#include "answers/windows.h"
#include "state/fold/memo.h"

namespace fleetpulse::metrics {

/// One cluster of a snapshot, with the figures that several subjects share.
struct Cluster {
  const state::Snapshot& snapshot;
  const std::string& name;
  const answers::ClusterFigures& figures;
  Labels labels;
};

inline constexpr double kSecondsPerHour = to_seconds(kHour);

inline TimeRange range_of(const answers::Window& window, Time now) {
  const Time hour = floor_to(now, kHour);
  return {hour - window.length, hour + kHour};
}

/// `answer(snapshot, cluster's name)`, as Memo::try_get has it: null until a slow one is ready.
template <class Answer>
auto remembered(const Cluster& cluster, const std::string& subject, Answer answer) {
  return cluster.snapshot.memo->try_get(
      subject + ' ' + cluster.name, cluster.snapshot,
      [answer, name = cluster.name](const state::Snapshot& snapshot) {
        return answer(snapshot, name);
      });
}

void add_activity(const Cluster& cluster, Families& families);
void add_reliability(const Cluster& cluster, Families& families);
void add_power(const Cluster& cluster, Families& families);
void add_share(const Cluster& cluster, Families& families);

}  // namespace fleetpulse::metrics
