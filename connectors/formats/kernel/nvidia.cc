// Xid and SXid lines, and GPUs that fall off the bus without either.

#include <fmt/format.h>

#include <utility>

#include "connectors/formats/kernel/driver_message.h"
#include "connectors/formats/kernel/pci_address.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kXidMarker = "NVRM: Xid (";
constexpr std::string_view kSxidMarker = "SXid (";
constexpr std::int64_t kXidRecoveryAction = 154;

/// `ADDRESS[ MIG instance]): CODE, DETAIL`
struct CodedLine {
  std::string device;
  std::int64_t code = 0;
  std::string_view detail;
};

std::optional<CodedLine> read_coded_line(std::string_view rest) {
  std::string device = take_pci_address(rest);
  take_until(rest, ')');
  const auto code = take_prefix(rest, ":") ? take_count(rest) : std::nullopt;
  // Without its comma, the code may have been cut short.
  if (device.empty() || !code || !take_prefix(rest, ",")) {
    return std::nullopt;
  }
  return CodedLine{std::move(device), *code, trim(rest)};
}

/// `UNIT Fatal|Nonfatal XC0|XC1 i0|i1 Link N (...)`. The words are located by `XC0` or `XC1`,
/// because a process name, which may be anything, can come first.
DriverMessage read_nvlink5_error(DeviceFault fault, std::string_view detail) {
  std::string_view previous;
  while (!detail.empty()) {
    const std::string_view word = take_word(detail);
    if (has_shape(word, "XC9") && (previous == "Fatal" || previous == "Nonfatal")) {
      if (take_word(detail) == "i1") {
        return SkipReason::kInjectedFault;
      }
      if (previous == "Nonfatal") {
        fault.severity = Severity::kWarning;
      }
      break;
    }
    previous = word;
  }
  return fault;
}

/// Xid 94 and 95 say whether the GPU must be reset: at once (`RST`), or once drained (`D-RST`).
std::optional<RecoveryAction> action_in(std::string_view detail) {
  if (!mentions(detail, "RST: ")) {
    return std::nullopt;
  }
  return mentions(detail, "RST: Yes") ? RecoveryAction::kReset : RecoveryAction::kRestartJob;
}

/// `GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)`
DriverMessage read_action_change(DeviceFault fault, std::string_view detail) {
  const auto needs_reset = [](auto action) { return mentions_any(action, {"Reset", "Reboot"}); };
  std::string_view to = detail;
  if (!take_through(to, ") to ")) {
    return fault;
  }
  if (!mentions(to, "(None)")) {
    fault.recovery_action = needs_reset(to) ? std::optional{RecoveryAction::kReset} : std::nullopt;
    return fault;
  }
  if (needs_reset(detail)) {
    return DeviceRecovered{std::move(fault.device)};
  }
  return SkipReason::kUnrelatedLine;
}

DriverMessage read_xid(const CodedLine& line) {
  DeviceFault fault{
      .device = line.device, .xid = line.code, .recovery_action = action_in(line.detail)};
  if (is_nvlink5_xid(line.code)) {
    return read_nvlink5_error(std::move(fault), line.detail);
  }
  return line.code == kXidRecoveryAction ? read_action_change(std::move(fault), line.detail)
                                         : fault;
}

/// These SXids stop the whole fabric, even if their line says that they are not fatal.
bool is_always_fatal_sxid(std::int64_t sxid) {
  return sxid == 12020 || sxid == 22003 || sxid == 22011 || (sxid >= 23001 && sxid <= 23017);
}

/// SXids are numbered apart from Xids, so the code stays in the message and is not set as `xid`.
DriverMessage read_sxid(const CodedLine& line) {
  if (line.detail.starts_with("Severity ") || line.detail.starts_with("Data {")) {
    return SkipReason::kRepeated;
  }
  const bool is_fatal = line.detail.starts_with("Fatal") || is_always_fatal_sxid(line.code);
  return DeviceFault{.device = line.device,
                     .category = FaultCategory::kNvlink,
                     .severity = is_fatal ? Severity::kFatal : Severity::kWarning};
}

DriverMessage read_uncoded(std::string_view text) {
  if (!mentions(text, "fallen off the bus")) {
    return SkipReason::kUnrelatedLine;
  }
  std::string_view rest = text;
  take_through(rest, "NVRM: GPU ");
  take_prefix(rest, "at ");
  const std::string device = take_pci_address(rest);
  return DeviceFault{.device = device.empty() ? announced_gpu(text) : device, .xid = kXidOffTheBus};
}

}  // namespace

bool is_nvidia_message(std::string_view text) {
  return mentions(text, "NVRM: ") || mentions(text, kSxidMarker);
}

DriverMessage read_nvidia_message(std::string_view text) {
  const bool is_xid = take_through(text, kXidMarker);
  if (!is_xid && !take_through(text, kSxidMarker)) {
    return read_uncoded(text);
  }
  if (const auto line = read_coded_line(text)) {
    return is_xid ? read_xid(*line) : read_sxid(*line);
  }
  return Rejection{.cause =
                       fmt::format("an {} line without a PCI address and a code; was it cut short?",
                                   is_xid ? "Xid" : "SXid")};
}

std::string announced_gpu(std::string_view text) {
  return take_through(text, "NVRM: The NVIDIA GPU ") ? pci_address_of(text) : std::string{};
}

}  // namespace fleetpulse::formats
