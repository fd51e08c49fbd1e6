#include "connectors/formats/envelope/log_reader.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "connectors/formats/envelope/bug_report.h"
#include "connectors/formats/envelope/log_time.h"
#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr Duration kHalfAYear = 183 * kDay;
/// Not journald's `JOB_ID`, which numbers the jobs of systemd.
constexpr auto kJobFields = names("SLURM_JOB_ID", "slurm_job_id", "jobid", "job");

JsonValue message_member(JsonValue object) {
  return object.first_of({"MESSAGE", "message", "log", "msg"});
}

/// journald writes an array for a field that is repeated.
std::string_view first_text(JsonValue value) {
  const std::vector<JsonValue> repeats = value.elements();
  return repeats.empty() ? value.text() : repeats.front().text();
}

/// In a pod's log, `host` is the log shipper's own pod. In Vector's output, `host` is the collector
/// whenever there is also a `hostname`.
std::string_view host_of(JsonValue object) {
  const JsonValue node = object["kubernetes"].first_of({"host", "pod_node_name"});
  const JsonValue host =
      node ? node : object.first_of({"_HOSTNAME", "_hostname", "hostname", "HOSTNAME", "host"});
  return host.is_object() ? host["name"].text() : first_text(host);
}

JsonValue time_of(JsonValue object) {
  return object.first_of({"__REALTIME_TIMESTAMP", "__realtime_timestamp", "@timestamp", "timestamp",
                          "timereported", "time", "date"});
}

std::string job_of(JsonValue object, std::span<const std::string_view> fields) {
  const JsonValue pod = object["kubernetes"];
  const JsonValue labels = pod.first_of({"labels", "pod_labels"});
  for (const std::string_view field : fields) {
    if (const JsonValue job = object[field] ? object[field] : labels[field]) {
      return job.scalar();
    }
  }
  return job_of_pod(pod.first_of({"namespace_name", "pod_namespace"}).text(),
                    pod["pod_name"].text(), labels,
                    pod.first_of({"annotations", "pod_annotations"}));
}

std::string job_of(const TextEnvelope& line, std::span<const JsonValue> objects,
                   const SourceSettings& source) {
  const std::array<std::string_view, 1> chosen{source.job_field};
  const auto fields = chosen[0].empty() ? std::span<const std::string_view>{kJobFields} : chosen;
  std::string job;
  for (const std::string_view field : fields) {
    job = job.empty() ? std::string{structured_value(line.structured_data, field)} : job;
  }
  for (auto object = objects.rbegin(); job.empty() && object != objects.rend(); ++object) {
    job = job_of(*object, fields);
  }
  return job.empty() ? source.job : job;
}

/// Slurm's `slurm-7312.out` and `slurm-7312_4.out`, and the usual `--output=%x-%j.out`.
std::string_view job_of_file(std::string_view name) {
  constexpr std::size_t kMinDigits = 4;  // A shorter number is more likely a rank or an attempt.
  take_suffix(name, ".gz");
  if (!take_suffix(name, ".out") && !take_suffix(name, ".err")) {
    return {};
  }
  if (std::string_view id = name;
      take_prefix(id, "slurm-") && id.find_first_not_of("0123456789_") == std::string_view::npos) {
    return id;
  }
  const std::string_view id = take_last_digits(name);
  return id.size() >= kMinDigits ? id : "";
}

/// A bug report's dmesg section has only seconds since boot, so its lines get the report's date.
/// Returns false for a line that a log file in the report has already given with a date.
bool date_by_report(BugReport& report, std::string_view text, std::optional<Time>& time,
                    Output& output) {
  constexpr std::size_t kMaxLines = 100'000;
  const std::size_t hash = std::hash<std::string_view>{}(text);
  if (time) {
    if (report.dated_lines.size() < kMaxLines) {
      report.dated_lines.insert(hash);
    }
    return true;
  }
  if (report.dated_lines.contains(hash)) {
    return false;
  }
  if (mentions(text, "Xid (")) {
    output.warn(WarningKind::kAssumption,
                "faults that only the report's dmesg section has are dated when it was collected");
  }
  time = report.collected;
  return true;
}

/// `text` without a terminal's colour and cursor codes, the NULs that a crash leaves in a file, and
/// the no-break spaces of text copied from a web page. Uses `buffer` only if there are any.
std::string_view plain_text(std::string_view text, std::string& buffer) {
  constexpr std::string_view kEscape = "\033";
  constexpr std::string_view kNul{"\0", 1};
  if (!mentions(text, kEscape) && !mentions(text, kNul) && !mentions(text, kNoBreakSpace)) {
    return text;
  }
  buffer.clear();
  while (!text.empty()) {
    if (take_prefix(text, kEscape)) {
      if (take_prefix(text, "[")) {
        take_any(text, "0123456789;?");
        text.remove_prefix(text.empty() ? 0 : 1);
      }
    } else if (take_prefix(text, kNoBreakSpace)) {
      buffer += ' ';
    } else if (!take_any(text, kNul)) {
      buffer += text.front();
      text.remove_prefix(1);
    }
  }
  return buffer;
}

const FormatEntry* format_claiming(std::string_view text, FormatList formats) {
  const auto found = std::ranges::find_if(formats, [&](const FormatEntry* format) {
    return format->claims_log != nullptr && format->claims_log(text);
  });
  return found == formats.end() ? nullptr : *found;
}

}  // namespace

bool LogReader::is_envelope(JsonValue object) {
  if (object.first_of({"__REALTIME_TIMESTAMP", "__CURSOR", "_TRANSPORT"})) {
    return true;
  }
  return message_member(object) &&
         object.first_of({"@timestamp", "source_type", "_HOSTNAME", "hostname", "host",
                          "kubernetes", "stream", "date"});
}

bool LogReader::is_log_line(std::string_view line, FormatList formats) {
  std::string buffer;
  line = plain_text(line, buffer);
  return unwrap_text(line).wrapped || format_claiming(line, formats) != nullptr ||
         line.starts_with(BugReport::kFirstLine);
}

void LogReader::read(JsonValue object, FormatList formats, Output& output) {
  objects_.assign(1, object);
  unwrap(message_of(object), formats, output);
}

void LogReader::read(std::string_view line, FormatList formats, Output& output) {
  objects_.clear();
  unwrap(line, formats, output);
}

/// journald writes unprintable text, such as colours, as an array of bytes.
std::string_view LogReader::message_of(JsonValue object) {
  const JsonValue message = message_member(object);
  if (!message.is_array()) {
    return message.text();
  }
  bytes_.clear();
  for (const JsonValue element : message.elements()) {
    if (element.text().empty() && element.integer()) {
      bytes_ += static_cast<char>(*element.integer());
    } else {
      bytes_.append(element.text()) += '\n';
    }
  }
  return bytes_;
}

void LogReader::unwrap(std::string_view text, FormatList formats, Output& output) {
  text = trim(text);
  for (JsonDocument& document : nested_) {
    const auto inner = text.starts_with("{\"") ? document.parse(text) : std::nullopt;
    if (!inner || !message_member(*inner)) {
      break;
    }
    text = trim(message_of(objects_.emplace_back(*inner)));
  }
  std::string buffer;
  const TextEnvelope line = unwrap_text(plain_text(text, buffer));
  if (const FormatEntry* format = format_claiming(line.text, formats)) {
    deliver(*format, line, output);
  } else {
    if (!line.wrapped) {
      output.memory<BugReport>().read(line.text, output.options().time_zone);
    }
    output.skip(SkipReason::kUnrelatedLine);
  }
}

void LogReader::deliver(const FormatEntry& format, const TextEnvelope& line, Output& output) {
  const DecodeOptions& options = output.options();
  const SourceSettings& source = source_of(options);
  auto& report = output.memory<BugReport>();
  // An inner envelope is nearer to the writer, so each overrides the one around it.
  std::string_view host = source.node.empty() ? report.host : source.node;
  std::string_view pod;
  std::optional<Time> time;
  for (const JsonValue object : objects_) {
    host = host_of(object).empty() ? host : host_of(object);
    pod = pod.empty() ? object["kubernetes"]["pod_name"].text() : pod;
    const auto stated = time_of(object).time(options.time_zone);
    time = stated ? stated : time;
  }
  // `latest` picks the year of a time that has none. A shipped line was written close to its
  // shipping, while a line in a file may be from any time before now.
  const auto shipped = time || !options.record ? time : options.record->time;
  const Time latest = shipped && !report.collected
                          ? *shipped + kHalfAYear
                          : report.collected.value_or(output.arrival()) + kMaxTimeAhead;
  auto written = read_log_time(line.time, options.time_zone, latest, report.zone);
  if (report.collected && !date_by_report(report, line.text, written, output)) {
    output.skip(SkipReason::kRepeated);
    return;
  }

  const std::string text = absl::StrReplaceAll(
      std::string{line.text}, {{"#012", "\n"}, {"\\x0a", "\n"}, {"#011", "\t"}, {"#033", "\033"}});
  std::string buffer;
  std::string job = job_of(line, objects_, source);
  job = job.empty() ? job_of_file(options.file_name) : job;
  format.read_log({.text = trim(plain_text(text, buffer)),
                   .host = line.host.empty() ? host : line.host,
                   .time = output.settle_time(written ? written : time),
                   .job = job,
                   .pod = pod},
                  output);
}

}  // namespace fleetpulse::formats
