#pragma once

#include <memory>

#include "connectors/collectors/collector.h"

namespace fleetpulse::collectors {

/// Reads accounting from its cursor on, a day at a time, and then polls it with the queue and the
/// nodes. It uses slurmrestd if the settings have a URL, and Slurm's commands otherwise.
std::unique_ptr<Collector> make_slurm_collector(const Context& context);

}  // namespace fleetpulse::collectors
