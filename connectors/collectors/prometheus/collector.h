#pragma once

#include <memory>

#include "connectors/collectors/collector.h"

namespace fleetpulse::collectors {

/// Reads GPU exporters' series and boards' power through Prometheus's query API, oldest first.
std::unique_ptr<Collector> make_prometheus_collector(const Context& context);

}  // namespace fleetpulse::collectors
