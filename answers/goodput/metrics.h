#pragma once

#include "answers/metrics/families.h"
#include "answers/windows.h"

namespace fleetpulse::metrics {

/// One cluster's GPU time, goodput and MTBI in each window, and what it has running.
void add_goodput(const Labels& cluster, const answers::ClusterFigures& figures, Families& families);

void add_goodput_targets(const Site& site, Families& families);

}  // namespace fleetpulse::metrics
