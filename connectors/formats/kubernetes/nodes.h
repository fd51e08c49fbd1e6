#pragma once

#include "connectors/formats/json/value.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Sends the `node.state` of a Kubernetes Node, or skips one that has no GPUs.
void report_kubernetes_node(JsonValue node, Output& output);

}  // namespace fleetpulse::formats
