#include "connectors/formats/slurm/values.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/mig.h"

namespace fleetpulse::formats {
namespace {

using Phase = SlurmState::Phase;

struct StateName {
  std::string_view word;
  std::string_view code;
  SlurmState state;
};

// `cancelled` is an interruption only where a fault is to blame, and the job may go on after it.
constexpr SlurmState kRequeued{Phase::kFinished, EndState::kCancelled, "requeued"};
constexpr SlurmState kResized{Phase::kFinished, EndState::kCancelled, "resized"};

constexpr SlurmState kAside{.phase = Phase::kChanging, .is_aside = true};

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
    // A record that has an end and says PENDING is that of a job which was requeued as it ran.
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
    {"LAUNCH_FAILED", "LAUNCH_FAILED", kAside},
    {"RECONFIG_FAIL", "RECONFIG_FAIL", kAside},
    {"POWER_UP_NODE", "POWER_UP_NODE", kAside},
    {"UPDATE_DB", "UPDATE_DB", kAside},
}};

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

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
  if (is_among(word, kDown)) {
    return NodeState::kDown;
  }
  if (is_among(word, kDrained)) {
    return NodeState::kDrained;
  }
  return is_among(word, kUp) ? std::optional{NodeState::kUp} : std::nullopt;
}

/// Adds GPUs of `type`, which is empty if they have none.
void add(Gpus& gpus, std::string_view type, double count) {
  if (count > 0) {
    gpus.type = gpus.count == 0 || gpus.type == type ? type : "";
    gpus.count += count * mig_fraction(type).value_or(1);
  }
}

/// Where `name` is `shard` or `mps`, the member that counts it.
double* share_named(std::string_view name, Gpus& gpus) {
  if (name == "shard") {
    return &gpus.shards;
  }
  return name == "mps" ? &gpus.mps : nullptr;
}

}  // namespace

std::string_view unless_blank(std::string_view text) {
  constexpr auto kBlanks = names("Unknown", "None", "none", "None assigned", "N/A", "(null)");
  return is_among(text, kBlanks) ? "" : text;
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
    // What is left of `(S:0,2)` after its comma names no GPU.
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

std::optional<double> parse_slurm_duration(std::string_view text) {
  constexpr std::array<double, 4> kUnitSeconds{86'400, 3600, 60, 1};
  const auto colons = std::ranges::count(text, ':');
  const bool has_days = text.find('-') != std::string_view::npos;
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
  const std::string lower = absl::AsciiStrToLower(std::string{text});
  std::string_view words{lower.data(), lower.find_last_not_of("*~#!%$@^-") + 1};
  const std::string_view marks = std::string_view{lower}.substr(words.size());
  const auto has = [&](std::string_view flag) { return lower.find(flag) != std::string::npos; };
  // Slurm marks a node as down while `scontrol reboot` restarts it.
  if (has("reboot_issued") || marks.find('^') != std::string_view::npos) {
    return NodeState::kDrained;
  }
  // A node does not respond while power saving has it off or boots it, and that is no failure.
  const bool is_asleep = has("powering_") || has("powered_down") || has("pow_") ||
                         marks.find_first_of("~#%") != std::string_view::npos;
  std::optional<NodeState> state = parse_node_word(take_until(words, '+'));
  if (!state) {
    return std::nullopt;
  }
  while (!words.empty()) {
    const std::string_view flag = take_until(words, '+');
    state = is_asleep && flag == "not_responding" ? state : std::max(state, parse_node_word(flag));
  }
  if (marks.find('*') != std::string_view::npos && !is_asleep) {  // Not responding.
    return NodeState::kDown;
  }
  const bool is_in_service = marks.find('$') == std::string_view::npos;
  return is_in_service ? *state : std::max(*state, NodeState::kDrained);
}

}  // namespace fleetpulse::formats
