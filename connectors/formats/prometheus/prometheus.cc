// Samples as prometheus-kafka-adapter writes them. What a metric means is up to the families.

#include "connectors/formats/format.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

bool claims(JsonValue object) {
  return object["labels"].is_object() && object["name"] && object.has("value");
}

bool is_gap(JsonValue value) {
  const std::string_view text = value.text();
  return !value || text == "NaN" || text == "+Inf" || text == "-Inf";
}

void read(JsonValue object, Output& output) {
  const JsonValue value = object["value"];
  const JsonValue timestamp = object["timestamp"];
  Metric metric{.name = object["name"].text(),
                .value = value.number(),
                .time = timestamp.time(output.options().time_zone)};
  if (!metric.value && !is_gap(value)) {
    output.reject_field("value", quote(value.scalar()) + " is not a number");
    return;
  }
  if (timestamp && !metric.time) {
    output.reject_field("timestamp", quote(timestamp.scalar()) + " is not a time");
    return;
  }
  for (const auto& [key, label] : object["labels"].members()) {
    metric.labels.emplace_back(key, label.text());
  }
  if (!read_metric(metric, output)) {
    output.skip(SkipReason::kUnrelatedMetric);
  }
}

}  // namespace

const FormatEntry kPrometheusFormat{
    .format = Format::kPrometheus, .claims_object = claims, .read_object = read};

}  // namespace fleetpulse::formats
