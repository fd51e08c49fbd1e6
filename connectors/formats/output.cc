#include "connectors/formats/output.h"

#include <algorithm>
#include <utility>

#include "connectors/formats/batch_script.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/source_settings.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

/// Under the half hour that separates the closest common time zones.
constexpr Duration kMaxClockSkew = 25 * kMinute;

std::size_t nodes_named_by(const Event& event) {
  const auto* const job = std::get_if<JobMessage>(&event.body);
  return job != nullptr && job->event.descriptors ? job->event.descriptors->nodes.size() : 0;
}

}  // namespace

void Output::emit(const Record& record, NumberReader& numbers, Origin origin) {
  Event event;
  std::optional<Rejection> rejection =
      record.has(Field::kNodes) ? refuse_more_nodes() : std::nullopt;
  if (!rejection) {
    rejection = builder_.build(record, numbers, options_, arrival(), event);
    count_nodes(nodes_named_by(event));
  }
  if (rejection) {
    reject(std::move(*rejection), origin);
  } else {
    reported_ = true;
    in_script_ = false;
    sink_.accept(std::move(event), origin.line);
  }
}

void Output::emit(const Draft& draft) {
  NumberReader numbers;
  emit(draft.record(), numbers, origin_);
}

void Output::reject(Rejection rejection, Origin origin) {
  reported_ = true;
  rejection.line = origin.line;
  if (in_script_) {
    rejection.cause = "not shown, since it follows a damaged record and may be its batch script";
  } else {
    rejection.text = rejected_text(origin.text, rejection.reason);
  }
  sink_.reject(std::move(rejection));
}

void Output::reject_field(std::string_view field, const std::string& complaint,
                          RejectReason reason) {
  const std::string name = to_valid_utf8(field, kMaxNameBytes);
  reject({reason, name, name + " " + complaint});
}

void Output::reject_damage(Rejection rejection, Origin origin) {
  const bool has_script = holds_batch_script(origin.text);
  if (has_script && rejection.reason == RejectReason::kMalformed) {
    // The parser's own words may quote the script.
    rejection = {.cause = "not valid JSON: a record with a batch script is cut short or damaged"};
  }
  reject(std::move(rejection), origin);
  in_script_ = in_script_ || has_script;
}

std::optional<Rejection> Output::refuse_more_nodes() const {
  if (nodes_ < max_nodes_) {
    return std::nullopt;
  }
  return Rejection{RejectReason::kTooLarge, "nodes",
                   "the message has named " + std::to_string(max_nodes_) +
                       " nodes already; send the rest in another"};
}

void Output::skip(SkipReason reason) {
  ++skipped_[reason];
  sink_.skip(reason);
}

void Output::warn(WarningKind kind, std::string message) {
  if (!std::exchange(warned_[kind], true)) {
    sink_.warn({kind, std::move(message), origin_.line});
  }
}

Time Output::time_seen() const {
  const Time received = std::chrono::floor<std::chrono::seconds>(arrival());
  return options_.record ? options_.record->time.value_or(received) : received;
}

std::optional<Time> Output::settle_time(std::optional<Time> stated) {
  const std::optional<Time> recorded = options_.record ? options_.record->time : std::nullopt;
  if (!recorded) {
    return stated;
  }
  if (!stated || source_of(options_).time_source == TimeSource::kKafka) {
    return recorded;
  }
  if (std::chrono::abs(*stated - *recorded) > kMaxClockSkew) {
    warn(WarningKind::kClockSkew,
         "a message dated " + format_time(*stated) + " reached Kafka at " + format_time(*recorded) +
             "; unless it was sent late, set the topic's time_zone, or time_source = \"kafka\"");
  }
  return stated;
}

void Output::finish() {
  // Most Kafka messages of a log are one unrelated line; there, the counts of skips tell.
  if (reported_ || options_.record) {
    return;
  }
  const auto most = std::ranges::max_element(skipped_.values);
  if (*most > 0) {
    const auto reason = static_cast<SkipReason>(most - skipped_.values.begin());
    origin_ = {};
    warn(WarningKind::kNothingRecognised, "the input yields no event; " + std::to_string(*most) +
                                              " skipped: " + std::string{hint_of(reason)});
  }
}

}  // namespace fleetpulse::formats
