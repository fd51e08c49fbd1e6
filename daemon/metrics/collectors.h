#pragma once

#include <span>
#include <string>

#include "events/collector_status.h"

namespace fleetpulse::metrics {

class Families;

void add_collectors(std::span<const CollectorStatus> collectors, Families& families);

/// Those metrics alone, in Prometheus's text format, for a process that only collects.
std::string scrape_collectors(std::span<const CollectorStatus> collectors);

}  // namespace fleetpulse::metrics
