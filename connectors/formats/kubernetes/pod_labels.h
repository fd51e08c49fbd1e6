#pragma once

#include <string>
#include <string_view>

#include "connectors/formats/json/value.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {

/// The job that a pod belongs to, as `NAMESPACE/NAME`: that of its controller or gang, or else the
/// pod itself. Pods and their logs must agree on this. Empty if there is no name at all.
std::string job_of_pod(std::string_view name_space, std::string_view pod, JsonValue labels,
                       JsonValue annotations = {});
std::string job_of_pod(JsonValue pod);

/// Whose a job is. An empty string is unknown.
struct Ownership {
  std::string team;  ///< From the source's `team_label`.
  std::string user;
  std::string queue;  ///< Kueue's.
  std::string name_space;

  /// Takes from `other` whatever is unknown here.
  void fill_from(const Ownership& other);
  std::string_view team_or_default() const;
};

/// What the labels and annotations of an object, or of a pod's template, say.
Ownership ownership_of(JsonValue metadata, std::string_view name_space,
                       const SourceSettings& source);

/// `NAMESPACE/NAME`.
std::string qualified_name(std::string_view name_space, std::string_view name);

}  // namespace fleetpulse::formats
