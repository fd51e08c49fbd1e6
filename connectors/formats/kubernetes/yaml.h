#pragma once

// `kubectl --output yaml`, which is read as the JSON that it stands for.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/formats/input/input.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Whether `line` could be the first of a Kubernetes object, list or watch event in YAML.
bool begins_kubernetes_yaml(std::string_view line);

/// Consumes all of `input`. Each document, or each item of a list, goes to `read_object` as JSON,
/// so that a list may be of any size and damage costs one item.
void read_yaml(Input& input, Output& output,
               const std::function<std::optional<Rejection>(Origin)>& read_object);

/// One YAML document as JSON, with its numbers as strings. Nothing if it is not valid.
std::optional<std::string> yaml_to_json(std::string_view yaml);

}  // namespace fleetpulse::formats
