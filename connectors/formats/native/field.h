#pragma once

// A small number for each key of a native event, by which a Record holds the key's value.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/enum_names.h"
#include "events/event.h"

namespace fleetpulse::formats {

/// Every key that is declared in events/ is a Field. A new key needs no enumerator: it is numbered
/// after these, and code refers to it as `declared_field("its_name")`.
// clang-format off
enum class Field : std::uint8_t {
  kHardware, kGpus, kNodes, kWorkload, kModel, kRun, kClass, kBatchSize, kSeqLen, kParams,
  kPrecision, kTp, kPp, kDp, kUnit, kTotalSteps, kUser, kTeam, kPriority, kKind, kTimeLimit,
  kMinRuntime, kFeatures,
  kType, kTime, kCluster, kFullNodeNames,
  kJob, kState, kStep, kDuration, kGpusDown, kThroughput, kGpuUtil, kStarted, kSubmitted, kReason,
  kRestart, kError, kRank, kWorldSize,
  kNode, kGpu, kXid, kCategory, kSeverity, kMessage, kRack, kDriver, kFirmware, kPod,
  kCheck, kRecoveryAction,
  kBoard, kWatts, kLimitWatts, kParent,
  kScheduler, kCovers, kJobs,
  kId, kPromptTokens, kOutputTokens, kTtft, kTpot, kLatency,
};

inline constexpr auto kEnumeratedFieldNames = names(
  "hardware", "gpus", "nodes", "workload", "model", "run", "class", "batch_size", "seq_len",
  "params", "precision", "tp", "pp", "dp", "unit", "total_steps", "user", "team", "priority",
  "kind", "time_limit_s", "min_runtime_s", "features",
  "type", "time", "cluster", "full_node_names",
  "job", "state", "step", "duration_s", "gpus_down", "throughput", "gpu_util", "started",
  "submitted", "reason", "restart", "error", "rank", "world_size",
  "node", "gpu", "xid", "category", "severity", "message", "rack", "driver", "firmware", "pod",
  "check", "recovery_action",
  "board", "watts", "limit_watts", "parent",
  "scheduler", "covers", "jobs",
  "id", "prompt_tokens", "output_tokens", "ttft_s", "tpot_s", "latency_s");
// clang-format on
static_assert(kEnumeratedFieldNames.size() == static_cast<std::size_t>(Field::kLatency) + 1);

/// The keys that have an enumerator, and then all others that are declared.
inline constexpr auto kAllFieldNames = [] {
  constexpr auto kFound = [] {
    std::array<std::string_view, 256> found{};
    auto* end = found.data();
    const auto add = [&](const auto& keys) {
      for (const std::string_view key : keys) {
        if (!key.empty() && std::find(found.data(), end, key) == end) {
          *end++ = key;
        }
      }
    };
    add(kEnumeratedFieldNames);
    add(names("import_id"));
    for_each_event_struct(
        [&]<class Struct>(std::type_identity<Struct>) { add(events::kDeclaredNames<Struct>); });
    return std::pair{found, static_cast<std::size_t>(end - found.data())};
  }();
  std::array<std::string_view, kFound.second> keys;
  std::copy_n(kFound.first.begin(), keys.size(), keys.begin());
  return keys;
}();

}  // namespace fleetpulse::formats

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::formats::Field> =
    fleetpulse::formats::kAllFieldNames;

namespace fleetpulse::formats {

/// The field with exactly this name, in constant time.
std::optional<Field> field_named(std::string_view name);

/// The same at compile time, where a name that is not declared is an error.
consteval Field declared_field(std::string_view name) {
  return from_name<Field>(name).value();
}

/// The fields of a struct whose members all have keys, in the order of their declarations.
template <class Struct>
consteval auto fields_of() {
  std::array<Field, events::kDeclaredNames<Struct>.size()> fields{};
  for (std::size_t index = 0; index < fields.size(); ++index) {
    fields[index] = declared_field(events::kDeclaredNames<Struct>[index]);
  }
  return fields;
}

}  // namespace fleetpulse::formats
