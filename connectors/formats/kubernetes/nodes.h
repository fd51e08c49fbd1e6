#pragma once

#include "connectors/formats/json/value.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Sends the `node.state` of a Kubernetes Node, if it has GPUs and a status. A node that was
/// deleted is drained, and has no GPUs.
void report_kubernetes_node(JsonValue node, bool is_deleted, Output& output);

}  // namespace fleetpulse::formats
