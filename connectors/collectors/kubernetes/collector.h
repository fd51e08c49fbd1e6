#pragma once

#include <memory>

#include "connectors/collectors/collector.h"

namespace fleetpulse::collectors {

/// Lists pods and what describes them, and then watches each kind. Its cursor is each watch's
/// resource version, from which a new process replays what it missed while the API server has it.
std::unique_ptr<Collector> make_kubernetes_collector(const Context& context);

}  // namespace fleetpulse::collectors
