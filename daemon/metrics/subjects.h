#pragma once

// The metrics of each subject, defined in the file of its name.

#include <string>

#include "daemon/metrics/families.h"
#include "daemon/metrics/scrape.h"
#include "daemon/pipeline/snapshot.h"
#include "daemon/query/windows.h"

namespace fleetpulse::metrics {

/// One cluster of a snapshot, with the figures that several subjects share.
struct Cluster {
  const pipeline::Snapshot& snapshot;
  const std::string& name;
  const query::ClusterFigures& figures;
  Labels labels;
};

void add_reliability(const Cluster& cluster, Families& families);
void add_power(const Cluster& cluster, Families& families);
void add_predictions(const Health& health, Families& families);

}  // namespace fleetpulse::metrics
