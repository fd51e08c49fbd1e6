#include "connectors/formats/slurm/values.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/mig.h"

namespace fleetpulse::formats {
namespace {

using Phase = SlurmState::Phase;

struct StateName {
  std::string_view word;
  std::string_view code;
  SlurmState state;
};

// `cancelled` counts as an interruption only if a fault explains it, and the job may continue.
constexpr SlurmState kRequeued{Phase::kFinished, EndState::kCancelled, "requeued"};
constexpr SlurmState kResized{Phase::kFinished, EndState::kCancelled, "resized"};

constexpr SlurmState kMinorFlag{.phase = Phase::kChanging, .keeps_base_state = true};

constexpr std::array<StateName, 29> kJobStates{{
    {"COMPLETED", "CD", {.end = EndState::kCompleted}},
    {"FAILED", "F", {.end = EndState::kFailed}},
    {"CANCELLED", "CA", {.end = EndState::kCancelled}},
    {"TIMEOUT", "TO", {.end = EndState::kTimeout}},
    {"DEADLINE", "DL", {.end = EndState::kTimeout, .reason = "deadline"}},
    {"NODE_FAIL", "NF", {.end = EndState::kNodeFail}},
    {"BOOT_FAIL", "BF", {.end = EndState::kNodeFail, .reason = "boot failed"}},
    {"PREEMPTED", "PR", {.end = EndState::kPreempted}},
    {"OUT_OF_MEMORY", "OOM", {.end = EndState::kOom}},
    {"SPECIAL_EXIT", "SE", {.end = EndState::kFailed}},
    {"REQUEUED", "RQ", kRequeued},
    {"REQUEUE_HOLD", "RH", kRequeued},
    {"REQUEUE_FED", "RF", kRequeued},
    {"RESIZING", "RS", kResized},
    // A PENDING record with an end time is a job that was requeued while it ran.
    {"PENDING", "PD", {Phase::kPending, kRequeued.end, kRequeued.reason}},
    {"EXPEDITING", "EXP", {Phase::kPending, kRequeued.end, kRequeued.reason}},
    {"RESV_DEL_HOLD", "RD", {Phase::kChanging}},
    {"RUNNING", "R", {Phase::kRunning}},
    {"SUSPENDED", "S", {Phase::kRunning}},
    {"STOPPED", "ST", {Phase::kRunning}},
    {"SIGNALING", "SI", {Phase::kRunning}},
    {"CONFIGURING", "CF", {Phase::kChanging}},  // The start moves once its nodes have booted.
    {"COMPLETING", "CG", {Phase::kChanging}},
    {"STAGE_OUT", "SO", {Phase::kChanging}},
    {"REVOKED", "RV", {Phase::kChanging}},  // Another cluster of the federation ran it.
    {"LAUNCH_FAILED", "LAUNCH_FAILED", kMinorFlag},
    {"RECONFIG_FAIL", "RECONFIG_FAIL", kMinorFlag},
    {"POWER_UP_NODE", "POWER_UP_NODE", kMinorFlag},
    {"UPDATE_DB", "UPDATE_DB", kMinorFlag},
}};

std::optional<NodeState> parse_node_word(std::string_view word) {
  constexpr auto kDown = names("down", "fail", "failing", "failg", "error", "inval", "invalid_reg",
                               "not_responding", "no_respond");
  constexpr auto kDrained = names("drain", "drained", "draining", "drng", "maint", "maintenance",
                                  "boot", "reboot", "reboot_issued", "future", "futr");
  constexpr auto kUp =
      names("idle", "alloc", "allocated", "mix", "mixed", "comp", "completing", "resv", "reserved",
            "plnd", "planned", "block", "blocked", "npc", "perfctrs", "pow_dn", "pow_up",
            "power_down", "powered_down", "powering_down", "powering_up", "power_up", "unk",
            "unknown", "cloud", "external", "reboot_requested");
  if (is_one_of(word, kDown)) {
    return NodeState::kDown;
  }
  if (is_one_of(word, kDrained)) {
    return NodeState::kDrained;
  }
  return is_one_of(word, kUp) ? std::optional{NodeState::kUp} : std::nullopt;
}

/// Adds GPUs of `type`, which is empty if they have none.
void add(Gpus& gpus, std::string_view type, double count) {
  if (count > 0) {
    gpus.type = gpus.count == 0 || gpus.type == type ? type : "";
    gpus.count += count * mig_fraction(type).value_or(1);
  }
}

/// The member of `gpus` that counts `shard` or `mps`. Null for any other name.
double* share_named(std::string_view name, Gpus& gpus) {
  if (name == "shard") {
    return &gpus.shards;
  }
  return name == "mps" ? &gpus.mps : nullptr;
}

}  // namespace

std::string_view unless_blank(std::string_view text) {
  constexpr auto kBlanks = names("Unknown", "None", "none", "None assigned", "N/A", "(null)");
  return is_one_of(text, kBlanks) ? "" : text;
}

std::optional<Gpus> parse_tres(std::string_view list) {
  Gpus total;
  Gpus typed;
  double typed_devices = 0;
  for (list = unless_blank(list); !list.empty();) {
    std::string_view value = take_until(list, ',');
    std::string_view type = trim(take_until(value, '='));
    if (value.empty()) {
      return std::nullopt;
    }
    const std::string_view name = take_prefix(type, "gres/") ? take_until(type, ':') : "";
    const auto count = parse_plain<std::uint32_t>(value);
    if (double* share = share_named(name, type.empty() ? total : typed)) {
      *share += count.value_or(1);
    } else if (name == "gpu" && !count) {
      return std::nullopt;
    } else if (name == "gpu") {
      add(type.empty() ? total : typed, type, *count);
      typed_devices += type.empty() ? 0 : *count;
    }
  }
  // The total and the types describe the same devices, but a site may track only some types.
  if (total.count > 0 && total.count != typed_devices) {
    typed.count =
        total.count > typed_devices ? typed.count + total.count - typed_devices : total.count;
    typed.type = {};
  }
  typed.shards = std::max(typed.shards, total.shards);
  typed.mps = std::max(typed.mps, total.mps);
  return typed;
}

std::optional<Gpus> parse_gres(std::string_view list) {
  Gpus gpus;
  while (!list.empty()) {
    // The comma in `(S:0,2)` splits off `2)`, which names no GPU and is ignored.
    std::string_view item = take_until(list, ',');
    item = item.substr(0, item.find('('));
    const std::string_view name = take_until(item, ':');
    const std::size_t count_at = item.rfind(':') + 1;
    const auto count = parse_plain<std::uint32_t>(item.substr(count_at));
    if (double* share = share_named(name, gpus)) {
      *share += count.value_or(0);
    } else if (name == "gpu" && !item.empty()) {
      if (!count) {
        return std::nullopt;
      }
      add(gpus, count_at > 0 ? take_until(item, ':') : "", *count);
    }
  }
  return gpus;
}

GpuMask parse_gres_detail(std::string_view list) {
  GpuMask mask = 0;
  while (!list.empty()) {
    std::string_view detail = take_until(list, ')');
    std::string_view name = take_until(detail, '(');
    name.remove_prefix(name.rfind(',') + 1);
    if ((name == "gpu" || name.starts_with("gpu:")) && take_prefix(detail, "IDX:")) {
      const std::optional<GpuIndices> indices = parse_gpu_indices(detail);
      if (mig_fraction(name) || !indices || !indices->contains("")) {
        return 0;
      }
      mask |= indices->at("");
    }
  }
  return mask;
}

std::optional<double> parse_slurm_duration(std::string_view text) {
  constexpr std::array<double, 4> kUnitSeconds{86'400, 3600, 60, 1};
  const auto colons = std::ranges::count(text, ':');
  const bool has_days = mentions(text, "-");
  if (text.empty() || colons > 2) {
    return std::nullopt;
  }
  const std::size_t first_without_days = colons == 2 ? 1 : 2;
  double seconds = 0;
  for (std::size_t unit = has_days ? 0 : first_without_days; !text.empty(); ++unit) {
    const auto count = parse_plain<std::uint32_t>(take_until(text, unit == 0 ? '-' : ':'));
    if (!count) {
      return std::nullopt;
    }
    seconds += *count * kUnitSeconds.at(unit);
  }
  return seconds;
}

std::optional<SlurmState> parse_job_state(std::string_view text) {
  const std::string word = absl::AsciiStrToUpper(std::string{take_until(text, ' ')});
  const auto* found = std::ranges::find_if(
      kJobStates, [&](const StateName& each) { return word == each.word || word == each.code; });
  return found == kJobStates.end() ? std::nullopt : std::optional{found->state};
}

std::optional<NodeState> parse_node_state(std::string_view text) {
  const std::string lower = lower_case(text);
  std::string_view words{lower.data(), lower.find_last_not_of("*~#!%$@^-") + 1};
  const std::string_view marks = std::string_view{lower}.substr(words.size());
  // Slurm marks a node as down while `scontrol reboot` restarts it.
  if (mentions(lower, "reboot_issued") || mentions(marks, "^")) {
    return NodeState::kDrained;
  }
  // A node does not respond while power saving has it off or boots it, and that is no failure.
  const bool is_asleep = mentions_any(lower, {"powering_", "powered_down", "pow_"}) ||
                         mentions_any(marks, {"~", "#", "%"});
  std::optional<NodeState> state = parse_node_word(take_until(words, '+'));
  if (!state) {
    return std::nullopt;
  }
  while (!words.empty()) {
    const std::string_view flag = take_until(words, '+');
    state = is_asleep && flag == "not_responding" ? state : std::max(state, parse_node_word(flag));
  }
  if (mentions(marks, "*") && !is_asleep) {  // Not responding.
    return NodeState::kDown;
  }
  const bool is_in_maintenance = mentions(marks, "$");
  return is_in_maintenance ? std::max(*state, NodeState::kDrained) : *state;
}

}  // namespace fleetpulse::formats
