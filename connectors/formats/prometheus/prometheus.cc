// Samples as prometheus-kafka-adapter writes them, and as Prometheus answers a query with them.
// `read_metric` decides what each sample means.

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

bool is_adapter_sample(JsonValue object) {
  return object["labels"].is_object() && object["name"] && object.has("value");
}

/// An element of a query's `result`, which promtool and jq also print alone.
bool is_series(JsonValue object) {
  return object["metric"].is_object() && object.first_of({"values", "value"}).is_array();
}

bool is_answer(JsonValue object) {
  return object["data"]["resultType"] ||
         (object["status"].text() == "error" && object["errorType"]);
}

bool claims(JsonValue object) {
  return is_adapter_sample(object) || is_series(object) || is_answer(object);
}

bool is_gap(JsonValue value) {
  return !value || is_one_of(value.text(), {"NaN", "+Inf", "-Inf"});
}

Metric metric_of(std::string_view name, JsonValue labels) {
  Metric metric{.name = name};
  for (const auto& [key, label] : labels.members()) {
    metric.labels.emplace_back(key, label.text());
  }
  return metric;
}

void read_sample(Metric& metric, JsonValue timestamp, JsonValue value, Output& output) {
  metric.value = value.number();
  metric.time = timestamp.time(output.options().time_zone);
  if (!metric.value && !is_gap(value)) {
    output.reject_field("value", quote(value.scalar()) + " is not a number");
  } else if (timestamp && !metric.time) {
    output.reject_field("timestamp", quote(timestamp.scalar()) + " is not a time");
  } else if (!read_metric(metric, output)) {
    output.skip(SkipReason::kUnrelatedMetric);
  }
}

void read_series(JsonValue series, Output& output) {
  constexpr std::size_t kMaxLabels = 256;  // Bounds the cost of each sample's label look-ups.
  Metric metric = metric_of(series["metric"]["__name__"].text(), series["metric"]);
  if (!is_series(series) || metric.labels.size() > kMaxLabels) {
    output.reject_field("result", "holds a series without float samples, or with over 256 labels");
    return;
  }
  // A PromQL function or aggregation drops the metric's name. Such a series is taken as the load.
  if (metric.name.empty()) {
    const std::string& configured = source_of(output.options()).power.metric;
    metric.name = configured.empty() ? std::string_view{"power"} : configured;
  }
  for (const JsonValue sample :
       series["values"] ? series["values"].elements() : std::vector{series["value"]}) {
    if (const std::vector pair = sample.elements(); pair.size() == 2) {
      read_sample(metric, pair[0], pair[1], output);
    } else {
      output.reject_field("values", "holds a sample that is not a time and a value");
    }
  }
}

void read_answer(JsonValue answer, Output& output) {
  const std::string_view type = answer["data"]["resultType"].text();
  const std::vector<JsonValue> result = answer["data"]["result"].elements();
  if (answer["status"].text() == "error") {
    output.reject_field("status", "says that the query failed: " + quote(answer["error"].text()));
  } else if (type != "matrix" && type != "vector") {
    output.reject_field("resultType", quote(type) + " is neither matrix nor vector");
  } else if (result.empty()) {
    output.skip(SkipReason::kNullReading);
  } else {
    for (const JsonValue series : result) {
      read_series(series, output);
    }
  }
}

void read(JsonValue object, Output& output) {
  if (is_adapter_sample(object)) {
    Metric metric = metric_of(object["name"].text(), object["labels"]);
    read_sample(metric, object["timestamp"], object["value"], output);
  } else if (is_series(object)) {
    read_series(object, output);
  } else {
    read_answer(object, output);
  }
}

}  // namespace

const FormatEntry kPrometheusFormat{
    .format = Format::kPrometheus, .claims_object = claims, .read_object = read};

}  // namespace fleetpulse::formats
