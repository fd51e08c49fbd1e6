#include "connectors/formats/output.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "connectors/formats/native/redaction.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// Under the half hour that separates the closest common time zones.
constexpr Duration kMaxClockSkew = 25 * kMinute;

std::size_t nodes_named_by(const Event& event) {
  const auto* const job = std::get_if<JobMessage>(&event.body);
  return job != nullptr && job->event.descriptors ? job->event.descriptors->nodes.size() : 0;
}

bool is_dated(const Record& record) {
  return std::ranges::any_of(record[Field::kTime].text, is_digit);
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
    // A table may imply its type, so a row without a time may really be a line of a long cell,
    // which could hold secrets.
    const bool may_be_cell_text = rejection->field == name_of(Field::kTime) &&
                                  record[Field::kTime].kind == Value::Kind::kCell;
    rejection->text = may_be_cell_text ? "" : harmless_text(record);
    send(std::move(*rejection), origin.line,
         names_event_type(record) || (!is_distrusting_ && is_dated(record)));
  } else {
    reported_ = true;
    is_distrusting_ = false;
    sink_.accept(std::move(event), origin.line);
  }
}

void Output::emit(const Draft& draft) {
  NumberReader numbers;
  emit(draft.record(), numbers, origin_);
}

void Output::reject(Rejection rejection, Origin origin) {
  rejection.text = harmless_text(origin.text);
  send(std::move(rejection), origin.line, !is_distrusting_);
}

void Output::send(Rejection rejection, std::int64_t line, bool may_quote) {
  reported_ = true;
  ++rejections_;
  rejection.line = line;
  rejection.cause =
      may_quote ? mask_risky_quotations(rejection.cause) : mask_quotations(rejection.cause);
  sink_.reject(std::move(rejection));
}

void Output::reject_field(std::string_view field, const std::string& complaint,
                          RejectReason reason) {
  const std::string name = to_valid_utf8(field, kMaxNameBytes);
  reject({reason, name, name + " " + complaint});
}

void Output::reject_damage(Rejection rejection, Origin origin) {
  reject(std::move(rejection), origin);
  distrust_values();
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
    message = mask_risky_quotations(message);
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
  for (const auto& step : deferred_) {
    step();
  }
  // No warning for Kafka, where most messages of a log are one unrelated line.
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

void with_output(const DecodeOptions& options, EventSink& sink,
                 const std::function<void(Output&)>& report) {
  const Input nothing{std::string_view{}};
  EventBuilder builder;
  Output output{nothing, options, builder, sink, std::numeric_limits<std::size_t>::max()};
  report(output);
}

}  // namespace fleetpulse::formats
