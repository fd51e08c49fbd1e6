// amdgpu has no numeric codes, so its messages are told apart by their wording.

#include <array>
#include <utility>

#include "connectors/formats/kernel/driver_message.h"
#include "connectors/formats/kernel/pci_address.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

using enum FaultCategory;

/// Older kernels name no device on a ring's timeout.
constexpr std::string_view kTimeoutMarker = "[drm:amdgpu_job_timedout";

/// A message that has `first`, and `then` somewhere after it.
struct Wording {
  std::string_view first;
  std::string_view then;

  bool matches(std::string_view text) const {
    return take_through(text, first) && mentions(text, then);
  }
};

struct KnownFault {
  Wording wording;
  FaultCategory category;
  Severity severity;
};

// The program may have caused a hang, so a hang is fatal only once the GPU has to be reset.
constexpr auto kFaults = std::to_array<KnownFault>({
    {{"uncorrectable hardware error(", "detected"}, kGpu, Severity::kFatal},
    {{"GPU reset begin", ""}, kGpu, Severity::kFatal},
    {{"GPU reset(", ") failed"}, kGpu, Severity::kFatal},
    {{"ring ", " timeout, "}, kGpu, Severity::kWarning},
    {{"Ring ", " reset failed"}, kGpu, Severity::kWarning},
    {{"MES failed to respon", ""}, kGpu, Severity::kWarning},
    {{"[gfxhub", "page fault"}, kApplication, Severity::kApplication},
});

/// Further lines about a fault that one of `kFaults` has already reported.
constexpr auto kFollowUps = std::to_array<Wording>({
    {"[Hardware Error]", ""},
    {"hardware errors detected in total", ""},
    {"GPU reset", "succeeded"},
    {"Starting ", " ring reset"},
});

/// Removes everything up to and including `amdgpu ADDRESS`, and returns the address.
std::string take_device(std::string_view& text) {
  for (std::string_view rest = text; take_through(rest, "amdgpu ");) {
    if (std::string device = take_pci_address(rest); !device.empty()) {
      text = rest;
      return device;
    }
  }
  return {};
}

FaultCategory category_of_block(std::string_view block) {
  if (block.starts_with("umc")) {
    return kMemory;
  }
  if (block.starts_with("xgmi")) {
    return kNvlink;  // The category of links between GPUs, whoever makes them.
  }
  return block.starts_with("pcie") ? kPcie : kGpu;
}

/// `counted` ends in `N [new] correctable|uncorrectable|deferred`.
DriverMessage read_ras_errors(std::string device, std::string_view counted,
                              std::string_view block) {
  // The count follows the last comma, the event number in braces, or the prefix's colon.
  std::string_view count = counted.substr(counted.find_last_of(",}:") + 1);
  if (take_count(count) == 0) {
    return SkipReason::kUnrelatedLine;
  }
  return DeviceFault{
      .device = std::move(device),
      .category = category_of_block(block),
      .severity = counted.ends_with("uncorrectable") ? Severity::kFatal : Severity::kWarning};
}

}  // namespace

bool is_amdgpu_message(std::string_view text) {
  return mentions(text, "amdgpu") && (mentions(text, kTimeoutMarker) || !take_device(text).empty());
}

DriverMessage read_amdgpu_message(std::string_view text) {
  std::string device = take_device(text);
  if (std::ranges::any_of(kFollowUps, [&](const Wording& each) { return each.matches(text); })) {
    return SkipReason::kRepeated;
  }
  constexpr std::string_view kErrors = " hardware errors detected in ";
  if (const std::size_t at = text.find(kErrors); at != std::string_view::npos) {
    return read_ras_errors(std::move(device), text.substr(0, at), text.substr(at + kErrors.size()));
  }
  for (const auto& [wording, category, severity] : kFaults) {
    if (wording.matches(text)) {
      return DeviceFault{.device = std::move(device), .category = category, .severity = severity};
    }
  }
  return SkipReason::kUnrelatedLine;
}

}  // namespace fleetpulse::formats
