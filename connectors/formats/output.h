#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/decoder.h"
#include "connectors/formats/input/input.h"
#include "connectors/formats/native/draft.h"
#include "connectors/formats/native/event_builder.h"

namespace fleetpulse::formats {

/// Where a record was found.
struct Origin {
  std::int64_t line = 0;
  std::string_view text;
};

/// Where a format sends what it finds in one message or stream.
class Output {
 public:
  Output(const Input& input, const DecodeOptions& options, EventBuilder& builder, EventSink& sink,
         std::size_t max_nodes)
      : input_{input}, options_{options}, builder_{builder}, sink_{sink}, max_nodes_{max_nodes} {}

  /// `source_of(options())` has the source's settings.
  const DecodeOptions& options() const { return options_; }
  Time arrival() const { return options_.arrival + input_.waited(); }

  /// Whether the input came in gzip that has turned out to be cut short or damaged.
  std::function<bool()> was_cut_short = [] { return false; };

  /// Sets the record that calls without an Origin refer to. `for_each_line` and Router call this.
  void begin_record(Origin origin) { origin_ = origin; }
  std::int64_t line() const { return origin_.line; }

  /// Sends the event that `record` describes, or its rejection.
  void emit(const Record& record, NumberReader& numbers, Origin origin);
  void emit(const Draft& draft);

  /// Fills in the rejection's line, and shows no more of the input than is known to be harmless.
  void reject(Rejection rejection, Origin origin);
  void reject(Rejection rejection) { reject(std::move(rejection), origin_); }
  /// The cause is the field and then `complaint`.
  void reject_field(std::string_view field, const std::string& complaint,
                    RejectReason reason = RejectReason::kInvalidField);
  /// Rejects a record whose end is uncertain. The text after it may be a piece of its script or
  /// environment, so this also calls `distrust_values`.
  void reject_damage(Rejection rejection, Origin origin);
  /// Until the next event, rejections quote values only from records that name an event's type.
  void distrust_values() { is_distrusting_ = true; }

  std::int64_t rejections() const { return rejections_; }

  /// A rejection if the message has named too many nodes. A format that expands hostlists itself
  /// calls this before each expansion, and `count_nodes` after it.
  std::optional<Rejection> refuse_more_nodes() const;
  void count_nodes(std::size_t names) { nodes_ += names; }

  void skip(SkipReason reason);
  /// Only an input's first warning of each kind is sent.
  void warn(WarningKind kind, std::string message);

  /// When a log line or a reading was written: `stated`, unless that is missing or the source
  /// trusts Kafka's clock. Warns if the two are far apart. Nothing if there is neither.
  std::optional<Time> settle_time(std::optional<Time> stated);

  /// The time for undated input such as a poll: the Kafka record's time, or else the arrival.
  Time time_seen() const;

  /// A value that lasts for this one input, such as the time of a log's previous line.
  template <class Memory>
  Memory& memory() {
    for (std::any& each : memories_) {
      if (auto* found = std::any_cast<Memory>(&each)) {
        return *found;
      }
    }
    return memories_.emplace_front().emplace<Memory>();
  }

  /// Has `finish` call `step`, for what only the rest of the input can settle.
  void defer(std::function<void()> step) { deferred_.push_back(std::move(step)); }

  /// Runs the deferred steps, and warns if every record of a file or body was skipped.
  void finish();

 private:
  void send(Rejection rejection, std::int64_t line, bool may_quote);

  const Input& input_;
  const DecodeOptions& options_;
  EventBuilder& builder_;
  EventSink& sink_;
  std::size_t max_nodes_;
  std::size_t nodes_ = 0;
  std::int64_t rejections_ = 0;
  Origin origin_;
  EnumMap<SkipReason, std::int64_t> skipped_;
  EnumMap<WarningKind, bool> warned_;
  std::forward_list<std::any> memories_;
  std::vector<std::function<void()>> deferred_;
  bool reported_ = false;  ///< Whether an event or a rejection was sent.
  bool is_distrusting_ = false;
};

/// Hands `report` an Output with no input behind it, for records that were parsed elsewhere.
void with_output(const DecodeOptions& options, EventSink& sink,
                 const std::function<void(Output&)>& report);

}  // namespace fleetpulse::formats
