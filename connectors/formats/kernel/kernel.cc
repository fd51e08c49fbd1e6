// GPU faults in the kernel's log.

#include <string>
#include <utility>

#include "connectors/formats/format.h"
#include "connectors/formats/kernel/driver_message.h"

namespace fleetpulse::formats {
namespace {

/// The first line of a message of several lines. Only that line has the GPU's address and, in the
/// output of dmesg and journalctl, a host and a time.
struct Announcement {
  std::string gpu;
  std::string host;
  std::optional<Time> time;
};

/// Rejects a line that has no host or no time, and returns false.
bool has_host_and_time(const LogLine& line, Output& output) {
  if (line.host.empty()) {
    output.reject_field(
        "node",
        "is missing: the line names no host; give --set node=NAME, or set the source's node",
        RejectReason::kMissingField);
  } else if (!line.time) {
    output.reject_field("time",
                        "is missing: seconds since boot give no date; use `journalctl -k -o json` "
                        "or `dmesg --time-format iso`",
                        RejectReason::kMissingField);
  }
  return !line.host.empty() && line.time;
}

void emit_fault(DeviceFault fault, LogLine line, Output& output) {
  if (fault.xid && fault.device.empty()) {  // The last line of a message of several.
    const Announcement first = std::exchange(output.memory<Announcement>(), {});
    if (!first.gpu.empty() && (line.host.empty() || line.host == first.host)) {
      fault.device = first.gpu;
      line.host = first.host;
      line.time = first.time ? first.time : line.time;
    }
  }
  if (has_host_and_time(line, output)) {
    Draft draft{"gpu.fault", line.time};
    output.emit(
        fault.describe(draft).text(Field::kNode, line.host).text(Field::kMessage, line.text));
  }
}

void emit_repairs(const DeviceRecovered& recovered, const LogLine& line, Output& output) {
  if (!has_host_and_time(line, output)) {
    return;
  }
  for (const FaultCategory category : kXidCategories) {
    output.emit(Draft{"gpu.repaired", line.time}
                    .text(Field::kNode, line.host)
                    .text(Field::kGpu, recovered.device)
                    .text(Field::kCategory, name_of(category)));
  }
}

bool claims(std::string_view text) {
  return is_nvidia_message(text) || is_amdgpu_message(text);
}

void read(const LogLine& line, Output& output) {
  DriverMessage message = is_nvidia_message(line.text) ? read_nvidia_message(line.text)
                                                       : read_amdgpu_message(line.text);
  if (const auto* fault = std::get_if<DeviceFault>(&message)) {
    emit_fault(*fault, line, output);
  } else if (const auto* recovered = std::get_if<DeviceRecovered>(&message)) {
    emit_repairs(*recovered, line, output);
  } else if (auto* rejection = std::get_if<Rejection>(&message)) {
    output.reject(std::move(*rejection));
  } else {
    if (std::string gpu = announced_gpu(line.text); !gpu.empty()) {
      output.memory<Announcement>() = {std::move(gpu), std::string{line.host}, line.time};
    }
    output.skip(std::get<SkipReason>(message));
  }
}

}  // namespace

const FormatEntry kKernelFormat{.format = Format::kKernel, .claims_log = claims, .read_log = read};

}  // namespace fleetpulse::formats
