// The text that an exporter serves at /metrics, in Prometheus's format or OpenMetrics.

#include <absl/strings/ascii.h>

#include <cmath>
#include <forward_list>
#include <string>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/format.h"
#include "connectors/formats/prometheus/series.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kBlanks = " \t";

/// One line, taken apart. It views the line.
struct ExposedSample {
  Metric series;
  std::string_view value;
  std::string_view timestamp;
  std::forward_list<std::string> unescaped;  ///< Holds the label values that had escapes.
};

/// What one input has said so far. Its text is in order of metric, and not of GPU.
struct Exposition {
  GpuScrapes scrapes;
  std::optional<Time> scraped_at;
  bool is_begun = false;
};

std::string_view take_metric_name(std::string_view& rest) {
  const auto end = std::ranges::find_if_not(
      rest, [](char letter) { return absl::ascii_isalnum(letter) || letter == '_' || letter == ':'; });
  const std::string_view name{rest.begin(), end};
  rest.remove_prefix(name.size());
  take_any(rest, kBlanks);
  return !name.empty() && is_digit(name.front()) ? "" : name;
}

std::string_view take_token(std::string_view& rest) {
  take_any(rest, kBlanks);
  const std::string_view token = rest.substr(0, rest.find_first_of(kBlanks));
  rest.remove_prefix(token.size());
  return token;
}

/// Takes a label's value and its closing quote.
std::optional<std::string_view> take_label_value(std::string_view& rest, ExposedSample& sample) {
  const std::size_t end = rest.find_first_of("\"\\");
  if (end != std::string_view::npos && rest[end] == '"') {
    return take_until(rest, '"');
  }
  std::string& value = sample.unescaped.emplace_front();
  while (!take_prefix(rest, "\"")) {
    const bool is_escaped = take_prefix(rest, "\\");
    if (rest.empty()) {
      return std::nullopt;
    }
    value += is_escaped && rest.front() == 'n' ? '\n' : rest.front();
    rest.remove_prefix(1);
  }
  return value;
}

/// Takes the labels after an opening brace, and the closing one.
bool take_labels(std::string_view& rest, ExposedSample& sample) {
  while (sample.series.labels.size() <= kMaxSeriesLabels) {
    take_any(rest, ", \t");
    if (take_prefix(rest, "}")) {
      return true;
    }
    const std::string_view key = take_metric_name(rest);
    const bool has_equals = take_prefix(rest, "=");
    take_any(rest, kBlanks);
    if (key.empty() || !has_equals || !take_prefix(rest, "\"")) {
      return false;
    }
    const std::optional value = take_label_value(rest, sample);
    if (!value) {
      return false;
    }
    sample.series.labels.emplace_back(key, *value);
  }
  return false;
}

/// Reads `name{label="value",...} value [timestamp] [# exemplar]`.
bool parse_exposed(std::string_view line, ExposedSample& sample) {
  sample.series.name = take_metric_name(line);
  if (sample.series.name.empty() || (take_prefix(line, "{") && !take_labels(line, sample))) {
    return false;
  }
  line = line.substr(0, line.find('#'));
  sample.value = take_token(line);
  sample.timestamp = take_token(line);
  return !sample.value.empty() && take_token(line).empty();
}

/// When text without timestamps was scraped.
Time time_of_scrape(Exposition& exposition, Output& output) {
  constexpr Duration kLongestRead = std::chrono::seconds{3};
  if (output.options().is_saved) {
    output.warn(WarningKind::kAssumption,
                "an exporter's text has no timestamps, so it is taken to be of now");
  }
  // A pipe that stays open brings scrape after scrape.
  if (!exposition.scraped_at || output.time_seen() > *exposition.scraped_at + kLongestRead) {
    exposition.scrapes.send(output);
    exposition.scraped_at = output.time_seen();
  }
  return *exposition.scraped_at;
}

Exposition& exposition_of(Output& output) {
  constexpr std::size_t kMostWaitingPoints = 1'000'000;
  auto& exposition = output.memory<Exposition>();
  if (!std::exchange(exposition.is_begun, true)) {
    output.defer([&] { exposition.scrapes.send(output); });
  }
  if (exposition.scrapes.size() > kMostWaitingPoints) {
    exposition.scrapes.send(output);
  }
  return exposition;
}

}  // namespace

bool is_exposed_sample(std::string_view line) {
  ExposedSample sample;
  return mentions(line, "=\"") && parse_exposed(line, sample) && !sample.series.labels.empty();
}

bool is_exposed_metadata(std::string_view line) {
  return (take_prefix(line, "# HELP ") || take_prefix(line, "# TYPE ")) &&
         mentions(take_metric_name(line), "_");
}

void read_exposed_line(std::string_view line, Output& output) {
  if (line.starts_with('#')) {
    return;
  }
  ExposedSample sample;
  if (!is_utf8(line)) {
    output.reject(not_utf8({}, {}));
    return;
  }
  if (!parse_exposed(line, sample)) {
    output.reject({.cause = "not an exporter's sample: NAME{LABEL=\"VALUE\",...} NUMBER [TIME], "
                            "with at most 256 labels"});
    return;
  }
  take_prefix(sample.value, "+");
  const std::optional value = parse_plain<double>(sample.value);
  if (!value) {
    output.reject_field("value", quote(sample.value) + " is not a number");
    return;
  }
  Exposition& exposition = exposition_of(output);
  const std::optional time = sample.timestamp.empty() ? time_of_scrape(exposition, output)
                                                      : parse_time(sample.timestamp, "UTC");
  if (!time) {
    output.reject_field("timestamp", quote(sample.timestamp) + " is not a time");
    return;
  }
  const Sample point{std::isfinite(*value) ? value : std::nullopt, time};
  read_samples(std::move(sample.series), {&point, 1}, exposition.scrapes, output);
}

}  // namespace fleetpulse::formats
