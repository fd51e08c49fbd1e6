#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/enum_names.h"

namespace fleetpulse::formats {

/// Every field of a native event. The descriptors come first, as `for_each_descriptor` has them.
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
// clang-format on

}  // namespace fleetpulse::formats

// clang-format off
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::formats::Field> = names(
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

namespace fleetpulse::formats {

/// The field with exactly this name, in constant time.
std::optional<Field> field_named(std::string_view name);

/// A value as it was written. What it means depends on its field.
struct Value {
  enum class Kind : std::uint8_t {
    kText,
    kNumber,  ///< In JSON's notation.
    kCell,    ///< Text or a number: the format does not say.
    kBoolean,
    kList,
    kObject,
  };

  Kind kind = Kind::kText;
  std::string_view text;  ///< Valid UTF-8. Empty means absent.

  bool operator==(const Value&) const = default;
};

/// An element of `jobs`.
struct ListedValues {
  Value job;
  Value state;
  Value pod;
  Value reason;
};

/// One event's fields before they are checked: what every format of native events hands over.
/// It holds views, and is reused from one event to the next.
class Record {
 public:
  void clear() {
    present_ = 0;
    conflict_.reset();
    nodes.clear();
    features.clear();
    jobs.clear();
  }

  /// Ignores an absent value.
  void set(Field field, Value value) {
    if (value.text.empty()) {
      return;
    }
    if (has(field) && (*this)[field] != value) {
      conflict_ = field;
    }
    present_ |= bit(field);
    values_[field] = value;
  }

  bool has(Field field) const { return (present_ & bit(field)) != 0; }
  bool has_descriptors() const { return (present_ & (bit(Field::kType) - 1)) != 0; }
  Value operator[](Field field) const { return has(field) ? values_[field] : Value{}; }

  /// A field that was given two different values.
  std::optional<Field> conflict() const { return conflict_; }

  std::vector<Value> nodes;  ///< The elements, where `nodes` is a list.
  std::vector<std::pair<std::string_view, Value>> features;  ///< The members of `features`.
  std::vector<ListedValues> jobs;

 private:
  static_assert(kCount<Field> <= 128);
  using Bits = unsigned __int128;
  static constexpr Bits bit(Field field) { return Bits{1} << static_cast<unsigned>(field); }

  Bits present_ = 0;
  EnumMap<Field, Value> values_;
  std::optional<Field> conflict_;
};

inline constexpr Value kListValue{Value::Kind::kList, "[...]"};
inline constexpr Value kObjectValue{Value::Kind::kObject, "{...}"};

}  // namespace fleetpulse::formats
