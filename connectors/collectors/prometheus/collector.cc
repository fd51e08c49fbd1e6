// Each round asks for one window of raw samples, as an instant query of a range selector. A range
// query would hide peaks and short-lived codes between its steps, and repeat stale values.

#include "connectors/collectors/prometheus/collector.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/http/problem.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/collectors/endpoint.h"
#include "connectors/formats/prometheus/series.h"
#include "events/limits.h"

namespace fleetpulse::collectors {
namespace {

using formats::JsonValue;
using formats::SamplesRead;

/// How long a window to ask for: as long as yields a moderate answer, and the server allows.
class WindowSize {
 public:
  Duration get() const { return std::min(size_, allowed_); }

  void answered(Duration window, std::size_t samples) {
    const double growth = kSamplesWanted / std::max(static_cast<double>(samples), 1.0);
    size_ = std::clamp(from_seconds(to_seconds(window) * growth), kShortest,
                       std::min(kMostGrowth * get(), kLongest));
    allowed_ = std::min(allowed_ + allowed_ / kAnswersToRetry, kLongest);
  }

  /// Returns false if no shorter window is worth trying.
  bool refused(Duration window) {
    allowed_ = std::max(window / 2, kShortest);
    return window > kShortest;
  }

 private:
  /// About 12 MB of JSON, and a hundredth of what Prometheus allows by default.
  static constexpr double kSamplesWanted = 500'000;
  /// Targets are scraped at different moments, so even this cuts an answer down.
  static constexpr Duration kShortest = std::chrono::seconds{1};
  /// Bounds the first answer after a stretch with no data.
  static constexpr Duration kLongest = kHour;
  static constexpr int kMostGrowth = 4;
  static constexpr int kAnswersToRetry = 64;  ///< About how often a refused size is tried again.

  Duration size_ = std::chrono::seconds{15};
  Duration allowed_ = kLongest;
};

/// A store that is filled by remote write can be this far behind, and nothing is missed.
constexpr Duration kLongestLag = 6 * kHour;

std::string escaped_for_regex(std::string_view name) {
  std::string escaped;
  for (const char letter : name) {
    escaped.append(absl::ascii_ispunct(letter) && letter != '_' ? "\\" : "").push_back(letter);
  }
  return escaped;
}

std::string selector_of(const Context& context) {
  std::vector<std::string> metrics = formats::gpu_metric_names();
  if (const std::string& load = formats::source_of(context.options).power.metric; !load.empty()) {
    metrics.push_back(escaped_for_regex(load));
  }
  std::string selector = "{__name__=~";
  append_quoted(fmt::to_string(fmt::join(metrics, "|")), selector);
  std::string_view matchers = trim(context.settings.selector);
  if (matchers.starts_with('{') && matchers.ends_with('}')) {
    matchers = matchers.substr(1, matchers.size() - 2);
  }
  return fmt::format("{},{}}}", selector, matchers);
}

/// Prometheus, Thanos, Mimir and VictoriaMetrics refuse a query past their limits with these.
bool may_be_too_large(const StatusError& refusal) {
  constexpr int kUnprocessable = 422;
  return refusal.status() == http::kBadRequest || refusal.status() == http::kContentTooLarge ||
         refusal.status() == kUnprocessable;
}

class PrometheusCollector : public Collector {
 public:
  explicit PrometheusCollector(const Context& context)
      : context_(context),
        server_(access_of(context.settings), context.stop),
        selector_(selector_of(context)),
        next_(parse_time(context.cursor, "UTC").value_or(context.range.from)),
        began_at_(std::min(next_, context.range.from)),
        saved_(next_) {}

  Round collect(Time now, Sink& sink) override {
    const Time end = std::min(context_.range.to, now - context_.settings.delay);
    if (next_ >= end) {
      return {};
    }
    const TimeRange window{next_, std::min(next_ + size_.get(), end)};
    std::string answer;
    try {
      answer = ask(window);
    } catch (const StatusError& refusal) {
      if (!may_be_too_large(refusal) || !size_.refused(window.to - window.from)) {
        throw;
      }
      return {.pace = Pace::kBehind};
    }
    const SamplesRead read = send_events(answer, now, sink);
    size_.answered(window.to - window.from, read.count);
    newest_ = std::max(newest_, read.newest);

    // Time after the newest sample is not done with: its samples may only be late.
    const Time done = std::max(read.newest + Duration{1}, end - kLongestLag);
    saved_ = std::clamp(done, saved_, window.to);
    const bool is_behind = window.to < end;
    next_ = is_behind ? window.to : saved_;
    sink.commit({.cursor = format_time(saved_),
                 .collected_until = context_.follows() ? saved_ : window.to,
                 .backfill_ratio = backfill_ratio(window.to, end)});
    warning_ = is_behind ? warning_ : warning_at(end);
    return {is_behind ? Pace::kBehind : Pace::kCaughtUp, warning_};
  }

 private:
  std::string ask(TimeRange window) {
    // A range selector ends at `time`, inclusive. Prometheus 2 includes its start too, which only
    // repeats a sample. The last two parameters are for Thanos and VictoriaMetrics.
    return server_.get(
        "/api/v1/query",
        {{"query", fmt::format("{}[{}ms]", selector_, (window.to - window.from).count())},
         {"time", format_time(window.to - Duration{1})},
         {"partial_response", "false"},
         {"deny_partial_response", "1"}});
  }

  /// Throws unless `text` is a whole answer.
  std::vector<JsonValue> result_in(std::string_view text) {
    const JsonValue answer = document_.parse(text).value_or(JsonValue{});
    const JsonValue result = answer["data"]["result"];
    if (answer["status"].text() != "success" || !result.is_array()) {
      throw std::runtime_error(context_.settings.url +
                               " did not answer /api/v1/query as Prometheus does; is `url` right?");
    }
    // A warning about a plain selector means that a part of the storage did not answer.
    if (!answer["warnings"].elements().empty() || answer["isPartial"].boolean() == true) {
      throw std::runtime_error(context_.settings.url +
                               " warns that its answer is partial; see to the storage behind it");
    }
    return result.elements();
  }

  SamplesRead send_events(std::string_view answer, Time now, Sink& sink) {
    context_.options.arrival = now;
    const formats::Input no_text{std::string_view{}};
    formats::Output output{no_text, context_.options, builder_, sink, kMaxNodesInMessage};
    return formats::read_query_result(result_in(answer), output, &xid_changes_);
  }

  std::optional<double> backfill_ratio(Time reached, Time end) {
    is_following_ = is_following_ || reached == end;
    return is_following_ ? std::nullopt
                         : std::optional{to_seconds(reached - began_at_) / to_seconds(end - began_at_)};
  }

  std::string warning_at(Time end) const {
    constexpr Duration kLongestScrapeInterval = 5 * kMinute;
    if (newest_ == kDistantPast && context_.cursor.empty()) {
      return "it has no series of dcgm-exporter, AMD's exporter or power.metric; check that it "
             "scrapes them, and any `selector`";
    }
    if (!context_.follows() || saved_ + kLongestScrapeInterval >= end) {
      return {};
    }
    return fmt::format("it has no {}; check its targets",
                       newest_ == kDistantPast ? "recent sample"
                                               : "sample since " + format_time(newest_));
  }

  Context context_;
  Endpoint server_;
  std::string selector_;
  Time next_;  ///< Where the next window begins.
  Time began_at_;
  Time saved_;  ///< The cursor.
  Time newest_ = kDistantPast;  ///< Of the samples that this object has read.
  bool is_following_ = false;
  std::string warning_;  ///< As of the last time that it caught up.
  WindowSize size_;
  formats::JsonDocument document_;
  formats::EventBuilder builder_;
  formats::XidChanges xid_changes_;
};

}  // namespace

std::unique_ptr<Collector> make_prometheus_collector(const Context& context) {
  return std::make_unique<PrometheusCollector>(context);
}

}  // namespace fleetpulse::collectors
