// Telegraf's metrics, in line protocol or JSON. `read_metric` decides what each field means.

#include <fmt/format.h>

#include <limits>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/power/readings.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"
#include "connectors/formats/telegraf/line_protocol.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// Each field causes look-ups among the tags, so this limit bounds the cost of a field.
constexpr std::size_t kMaxTags = 256;

std::optional<Time> time_of(const Point& point, const DecodeOptions& options) {
  const auto unit = source_of(options).power.timestamp_unit;
  const auto count = parse_plain<std::int64_t>(point.timestamp);
  if (!unit || !count) {
    return parse_time(point.timestamp, options.time_zone);
  }
  if (*count < 0 || *count > std::numeric_limits<std::int64_t>::max() / unit->count()) {
    return std::nullopt;
  }
  const Time time{std::chrono::floor<Duration>(*count * *unit)};
  return time >= kEarliestTime ? std::optional{time} : std::nullopt;
}

/// Rejects a point that has two loads, or a load that is not a number, and returns false.
bool check_load(const Point& point, Metric& metric, Output& output) {
  const Point::Field* load = nullptr;
  for (const Point::Field& field : point.fields) {
    metric.field = field.key;
    if (!is_load(metric, output) || !is_of_a_board(metric, output)) {
      continue;
    }
    if (load != nullptr) {
      output.reject_field("fields",
                          quote(load->key) + " and " + quote(field.key) +
                              " could each be the load; set power.field to the one that is");
      return false;
    }
    load = &field;
  }
  if (load != nullptr && !load->other.empty()) {
    output.reject_field(load->key, quote(load->other) + " is not a number");
    return false;
  }
  return true;
}

void read_point(const Point& point, Output& output) {
  Metric metric{.name = point.measurement, .time = time_of(point, output.options())};
  if (!metric.time && !point.timestamp.empty()) {
    output.reject_field("timestamp", quote(point.timestamp) +
                                         " is neither RFC 3339 nor a Unix time since 1990; "
                                         "check power.timestamp_unit");
    return;
  }
  if (point.tags.size() > kMaxTags || point.measurement.size() > kMaxNameBytes) {
    output.reject_field("metric", fmt::format("has over {} tags, or a very long name", kMaxTags),
                        RejectReason::kTooLarge);
    return;
  }
  metric.labels.assign(point.tags.begin(), point.tags.end());
  if (!check_load(point, metric, output)) {
    return;
  }
  bool was_read = false;
  for (const Point::Field& field : point.fields) {
    metric.field = field.key;
    metric.value = field.number;
    if (was_read && is_load(metric, output) && !is_of_a_board(metric, output)) {
      continue;  // A server's many fields in watts are one skip.
    }
    was_read = (field.other.empty() && read_metric(metric, output)) || was_read;
  }
  if (!was_read) {
    // Telegraf drops a field that is NaN, which may leave none.
    output.skip(point.fields.empty() ? SkipReason::kNullReading : SkipReason::kUnrelatedMetric);
  }
}

/// Many log lines have a word and then `key=value`, so a claim also needs tags or a timestamp.
bool claims_line(std::string_view line) {
  Point point;
  return mentions(line, "=") && !parse_line_protocol(line, point) &&
         !(point.tags.empty() && point.timestamp.empty());
}

void read_line(std::string_view line, Output& output) {
  Point point;
  if (line.starts_with('#')) {
    output.skip(SkipReason::kUnrelatedRecord);
  } else if (!is_utf8(line)) {
    output.reject(not_utf8({}, {}));
  } else if (const auto failure = parse_line_protocol(line, point)) {
    output.reject({.cause = "not line protocol: " + *failure});
  } else {
    read_point(point, output);
  }
}

bool is_metric(JsonValue object) {
  return object["fields"].is_object() && !object["name"].text().empty();
}

bool claims_object(JsonValue object) {
  if (is_metric(object)) {
    return true;
  }
  const std::vector<JsonValue> batch = object["metrics"].elements();
  return !batch.empty() && is_metric(batch[0]);
}

void read_json_metric(JsonValue object, Output& output) {
  if (!is_metric(object)) {
    output.reject_field("metrics", "holds an element without a name and fields");
    return;
  }
  Point point{.measurement = std::string{object["name"].text()},
              .timestamp = object["timestamp"].scalar()};
  for (const auto& [key, value] : object["tags"].members()) {
    point.tags.emplace_back(key, value.scalar());
  }
  for (const auto& [key, value] : object["fields"].members()) {
    point.add_text(std::string{key},
                   value.is_object() || value.is_array() ? "..." : value.scalar());
  }
  read_point(point, output);
}

void read_object(JsonValue object, Output& output) {
  for (const JsonValue metric :
       is_metric(object) ? std::vector{object} : object["metrics"].elements()) {
    read_json_metric(metric, output);
  }
}

}  // namespace

const FormatEntry kTelegrafFormat{.format = Format::kTelegraf,
                                  .claims_object = claims_object,
                                  .read_object = read_object,
                                  .claims_line = claims_line,
                                  .read_line = read_line};

}  // namespace fleetpulse::formats
