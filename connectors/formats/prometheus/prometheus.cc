// Samples as prometheus-kafka-adapter writes them, as Prometheus answers a query with them, and as
// an exporter serves them.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/input/lines.h"
#include "connectors/formats/power/readings.h"
#include "connectors/formats/prometheus/series.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"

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

/// Nothing, after a rejection, if either part cannot be read.
std::optional<Sample> sample_of(JsonValue timestamp, JsonValue value, Output& output) {
  const Sample sample{value.number(), timestamp.time(output.options().time_zone)};
  if (!sample.value && !is_gap(value)) {
    output.reject_field("value", quote(value.scalar()) + " is not a number");
  } else if (timestamp && !sample.time) {
    output.reject_field("timestamp", quote(timestamp.scalar()) + " is not a time");
  } else {
    return sample;
  }
  return std::nullopt;
}

std::vector<Sample> samples_of(JsonValue series, Output& output) {
  std::vector<Sample> samples;
  for (const JsonValue element :
       series["values"] ? series["values"].elements() : std::vector{series["value"]}) {
    if (const std::vector pair = element.elements(); pair.size() != 2) {
      output.reject_field("values", "holds a sample that is not a time and a value");
    } else if (const std::optional sample = sample_of(pair[0], pair[1], output)) {
      samples.push_back(*sample);
    }
  }
  return samples;
}

void read_adapter_sample(JsonValue object, Output& output) {
  if (const std::optional sample = sample_of(object["timestamp"], object["value"], output)) {
    Metric metric = metric_of(object["name"].text(), object["labels"]);
    metric.value = sample->value;
    metric.time = sample->time;
    if (!read_metric(metric, output)) {
      output.skip(SkipReason::kUnrelatedMetric);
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
    read_query_result(result, output);
  }
}

void read(JsonValue object, Output& output) {
  if (is_adapter_sample(object)) {
    read_adapter_sample(object, output);
  } else if (is_series(object)) {
    read_query_result({&object, 1}, output);
  } else {
    read_answer(object, output);
  }
}

bool begins_exposition(std::string_view line, const DecodeOptions& /*options*/) {
  return is_exposed_metadata(line) || is_exposed_sample(line);
}

class ExpositionReader : public FormatReader {
 public:
  void decode(Input& input, Output& output) override {
    for_each_line(input, output, [&](std::string_view line) { read_exposed_line(line, output); });
  }
};

}  // namespace

void read_samples(Metric series, std::span<const Sample> samples, GpuScrapes& scrapes,
                  Output& output) {
  // Labels are copied into each sample's event. One that is too long to be a name stays too long.
  for (auto& [key, value] : series.labels) {
    value = value.substr(0, kMaxNameBytes + 1);
  }
  series.name = series.name.substr(0, kMaxNameBytes);
  if (scrapes.add(series, samples, output)) {
    return;
  }
  for (const Sample& sample : samples) {
    series.value = sample.value;
    series.time = sample.time;
    if (!read_load(series, output)) {
      output.skip(SkipReason::kUnrelatedMetric);
    }
  }
}

SamplesRead read_query_result(std::span<const JsonValue> result, Output& output,
                              XidChanges* changes) {
  GpuScrapes scrapes;
  SamplesRead total;
  for (const JsonValue series : result) {
    Metric metric = metric_of(series["metric"]["__name__"].text(), series["metric"]);
    if (!is_series(series) || metric.labels.size() > kMaxSeriesLabels) {
      output.reject_field("result",
                          "holds a series without float samples, or with over 256 labels");
      continue;
    }
    // A PromQL function or aggregation drops the metric's name. Such a series is taken as the load.
    if (metric.name.empty()) {
      const std::string& configured = source_of(output.options()).power.metric;
      metric.name = configured.empty() ? std::string_view{"power"} : configured;
    }
    const std::vector<Sample> samples = samples_of(series, output);
    for (const Sample& sample : samples) {
      total.newest = std::max(total.newest, sample.time.value_or(kDistantPast));
    }
    total.count += samples.size();
    read_samples(std::move(metric), samples, scrapes, output);
  }
  scrapes.send(output, changes);
  return total;
}

const FormatEntry kPrometheusFormat{.format = Format::kPrometheus,
                                    .claims_input = begins_exposition,
                                    .make_reader = make_reader<ExpositionReader>,
                                    .claims_object = claims,
                                    .read_object = read,
                                    .claims_line = is_exposed_sample,
                                    .read_line = read_exposed_line};

}  // namespace fleetpulse::formats
