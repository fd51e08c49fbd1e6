// NVSentinel's health events: bare, in batches, or as its exporter's CloudEvents.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "base/time_parser.h"
#include "connectors/formats/format.h"
#include "connectors/formats/kernel/driver_message.h"
#include "connectors/formats/kernel/pci_address.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

using enum FaultCategory;

/// Each GPU and code of an event makes a fault, so their product must be bounded.
constexpr std::size_t kMaxEntities = 128;
constexpr std::size_t kMaxFaults = 256;
constexpr double kNanosPerSecond = 1e9;

/// The first of these words in a check's name, or else in its component's, gives the category.
/// Letter case matters: nothing else tells SysLogsXIDError from an SXID check.
// clang-format off
constexpr WordTable<FaultCategory> kCheckWords{
    {"SXID", kNvlink}, {"Nvlink", kNvlink}, {"NvLink", kNvlink}, {"Nvswitch", kNvlink},
    {"NVSwitch", kNvlink}, {"FallenOff", kPcie}, {"Pcie", kPcie}, {"GpuMem", kMemory},
    {"Thermal", kThermal}, {"Power", kPower}, {"NIC", kNetwork}, {"InfiniBand", kNetwork},
    {"Ethernet", kNetwork}, {"Driver", kDriver}, {"Dcgm", kOther}, {"Cpu", kHost}, {"Gpu", kGpu},
    {"GPU", kGpu}, {"Node", kHost},
};
// clang-format on

/// What all the events that one health event yields have in common.
struct Report {
  JsonValue event;
  std::string_view check;
  std::string_view cluster;
  std::optional<Time> time;
  std::vector<std::string> gpus;  ///< One empty name stands for the whole node.

  bool is_of_xids() const {
    return mentions_any(check, {"XID", "Xid"}) && !mentions(check, "SXID");
  }

  void emit(Draft& draft, Output& output) const {
    output.emit(draft.text(Field::kCluster, cluster)
                    .text(Field::kCheck, check)
                    .text(Field::kNode, event["nodeName"].text()));
  }
};

FaultCategory category_of(const Report& report) {
  for (const std::string_view name : {report.check, report.event["componentClass"].text()}) {
    for (const auto& [word, category] : kCheckWords) {
      if (mentions(name, word)) {
        return category;
      }
    }
  }
  return kOther;
}

/// Several entities can describe one GPU, so only the entities of the most precise type count.
std::vector<std::string> gpus_of(JsonValue event) {
  const std::vector<JsonValue> entities = event["entitiesImpacted"].elements();
  for (const std::string_view type : {"PCI", "GPU_UUID", "GPU", "NIC"}) {
    std::vector<std::string> names;
    for (const JsonValue entity : entities) {
      if (entity["entityType"].text() == type) {
        const std::string name = entity["entityValue"].scalar();
        const std::string address = pci_address_of(name);
        names.push_back(address.empty() ? name : address);
      }
    }
    if (!names.empty()) {
      return names;
    }
  }
  return {""};
}

/// DCGM restates an Xid under an error code of its own, with the number only in its message:
/// `Detected XID 145 for GPU 3`, or `GPU had an uncontained error (XID 95)`.
std::optional<std::int64_t> restated_xid(const Report& report) {
  const std::string message = absl::AsciiStrToUpper(report.event["message"].scalar());
  for (std::string_view rest = message; take_through(rest, "XID");) {
    const bool is_sxid =
        std::string_view{message}.substr(0, message.size() - rest.size()).ends_with("SXID");
    take_any(rest, " :-");
    if (const auto xid = take_count(rest); xid && !is_sxid) {
      return xid;
    }
  }
  return std::nullopt;
}

/// `79`, `XID-79` or `145.RLW_SRC_TRACK`. A bare number is an Xid only in a check of Xids.
std::vector<std::optional<std::int64_t>> xids_of(const Report& report) {
  std::vector<std::optional<std::int64_t>> xids;
  for (const JsonValue code : report.event["errorCode"].elements()) {
    const std::string text = code.scalar();
    std::string_view rest = text;
    if (take_prefix(rest, "XID-") || report.is_of_xids()) {
      if (const auto xid = take_count(rest)) {
        xids.push_back(xid);
      }
    }
  }
  if (xids.empty()) {
    xids.push_back(mentions(report.check, "FallenOff") ? std::optional{kXidOffTheBus}
                                                       : restated_xid(report));
  }
  return xids;
}

/// The kernel's own line, where the event quotes it.
std::string_view kernel_line_of(JsonValue event) {
  for (const JsonValue text : {event["message"], event["metadata"]["JOURNAL_MESSAGE"]}) {
    if (is_nvidia_message(text.text())) {
      return text.text();
    }
  }
  return {};
}

void emit_fault(const Report& report, const DeviceFault& fault, std::string_view message,
                Output& output) {
  Draft draft{"gpu.fault", report.time};
  report.emit(fault.describe(draft).text(Field::kMessage, message), output);
}

/// Reads a quoted kernel line as the kernel format does, so that both sources give the same fault.
/// Returns false, having sent nothing, if the event quotes no line that decides the matter.
bool read_kernel_line(const Report& report, Output& output) {
  const std::string_view line = kernel_line_of(report.event);
  DriverMessage message = read_nvidia_message(line);
  if (auto* fault = std::get_if<DeviceFault>(&message)) {
    fault->device = fault->device.empty() ? report.gpus.front() : fault->device;
    emit_fault(report, *fault, line, output);
    return true;
  }
  if (std::holds_alternative<Rejection>(message) || !mentions(line, "Xid (")) {
    return false;
  }
  const auto* reason = std::get_if<SkipReason>(&message);
  output.skip(reason != nullptr ? *reason : SkipReason::kRepeated);
  return true;
}

void read_faults(const Report& report, Output& output) {
  const auto xids = xids_of(report);
  if (xids.size() * report.gpus.size() > kMaxFaults) {
    output.reject_field("errorCode",
                        "and entitiesImpacted make over " + std::to_string(kMaxFaults) + " faults",
                        RejectReason::kTooLarge);
    return;
  }
  const bool is_fatal = report.event["isFatal"].boolean().value_or(false);
  const std::string_view message = report.event.first_of({"message", "checkName"}).text();
  for (const auto xid : xids) {
    DeviceFault fault{.xid = xid};
    if (!xid) {
      fault.category = category_of(report);
      fault.severity = is_fatal ? Severity::kFatal : Severity::kWarning;
    } else if (is_nvlink5_xid(*xid) && !(is_fatal && report.is_of_xids())) {
      // DCGM calls every Xid fatal. Only a check that has read the kernel's line can tell.
      fault.severity = Severity::kWarning;
    }
    for (const std::string& gpu : report.gpus) {
      fault.device = gpu;
      emit_fault(report, fault, message, output);
    }
  }
}

/// A healthy check repairs only the faults that it reported. A check of the kernel's log also
/// repairs, by category, the faults that fleetpulse read from that log itself.
void read_repairs(const Report& report, Output& output) {
  std::vector<std::string_view> categories;
  if (report.is_of_xids()) {
    std::ranges::transform(kXidCategories, std::back_inserter(categories), name_of<FaultCategory>);
  } else {
    categories.push_back(report.check.starts_with("SysLogs") ? name_of(category_of(report)) : "");
  }
  for (const std::string& gpu : report.gpus) {
    for (const std::string_view category : categories) {
      Draft draft{"gpu.repaired", report.time};
      report.emit(draft.text(Field::kGpu, gpu).text(Field::kCategory, category), output);
    }
  }
}

std::optional<Time> time_of(JsonValue stamp) {
  if (const auto seconds = stamp["seconds"].number()) {
    return from_unix_time(*seconds + stamp["nanos"].number().value_or(0) / kNanosPerSecond);
  }
  return stamp.time("UTC");
}

/// Rejects an event that has a bad field, and returns false.
bool is_valid(JsonValue event, JsonValue stamp, Output& output) {
  if (event["nodeName"].text().empty()) {
    output.reject_field("nodeName", "is missing", RejectReason::kMissingField);
  } else if (event["checkName"].text().empty() && event["isHealthy"].boolean() == true) {
    output.reject_field("checkName", "is missing", RejectReason::kMissingField);
  } else if (stamp && !time_of(stamp)) {
    output.reject_field("generatedTimestamp", quote(stamp.scalar()) + " is not a time");
  } else if (event["isHealthy"] && !event["isHealthy"].boolean()) {
    output.reject_field("isHealthy", quote(event["isHealthy"].scalar()) + " is not true or false");
  } else if (event["entitiesImpacted"].elements().size() > kMaxEntities) {
    output.reject_field("entitiesImpacted", "lists over " + std::to_string(kMaxEntities),
                        RejectReason::kTooLarge);
  } else {
    return true;
  }
  return false;
}

void read_event(JsonValue event, JsonValue cloud_event, Output& output) {
  const JsonValue stamp =
      event["generatedTimestamp"] ? event["generatedTimestamp"] : cloud_event["time"];
  if (!is_valid(event, stamp, output)) {
    return;
  }
  const Report report{.event = event,
                      .check = event["checkName"].text(),
                      .cluster = cloud_event["data"]["metadata"]["cluster"].text(),
                      .time = output.settle_time(time_of(stamp)),
                      .gpus = gpus_of(event)};
  if (mentions(report.check, "Maintenance")) {
    output.skip(SkipReason::kUnrelatedRecord);  // A cloud's notice of planned work is no fault.
  } else if (event["isHealthy"].boolean().value_or(false)) {
    read_repairs(report, output);
  } else if (!read_kernel_line(report, output)) {
    read_faults(report, output);
  }
}

bool is_event(JsonValue object) {
  return object["checkName"] && object.first_of({"nodeName", "agent"});
}

bool is_cloud_event(JsonValue object) {
  return object["type"].text().starts_with("com.nvidia.nvsentinel.");
}

bool claims(JsonValue object) {
  return is_event(object) || is_cloud_event(object) ||
         std::ranges::any_of(object["events"].elements(), is_event);
}

void read(JsonValue object, Output& output) {
  if (is_event(object)) {
    read_event(object, {}, output);
  } else if (is_cloud_event(object)) {
    read_event(object["data"]["healthEvent"], object, output);
  } else {
    for (const JsonValue event : object["events"].elements()) {
      read_event(event, {}, output);
    }
  }
}

}  // namespace

const FormatEntry kNvsentinelFormat{
    .format = Format::kNvsentinel, .claims_object = claims, .read_object = read};

}  // namespace fleetpulse::formats
