#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "base/time.h"
#include "connectors/formats/native/record.h"
#include "events/descriptors.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// Reads a record's values as the types that events hold, and checks each against its limits.
///
/// A field that is absent or bad reads as empty. The first failure is kept, so that a caller can
/// read a whole event and check once.
class FieldReader {
 public:
  /// `record`, `numbers` and `time_zone` must outlive the reader.
  FieldReader(const Record& record, NumberReader& numbers, std::string_view time_zone,
              bool shorten_nodes)
      : record_{record}, numbers_{numbers}, time_zone_{time_zone}, shorten_nodes_{shorten_nodes} {}

  /// A reader of another record from the same input, which must outlive that reader.
  FieldReader reader_of(const Record& record) const {
    return {record, numbers_, time_zone_, shorten_nodes_};
  }

  /// Text, or a number as it was written.
  std::string_view name(Field field) {
    return record_.has(field) ? name(field, record_[field]) : std::string_view{};
  }
  /// Text or a whole number.
  std::string_view identifier(Field field);
  /// Free text, cut short if it is very long.
  std::string prose(Field field);

  /// A number from 0 to `rules.most`.
  std::optional<double> quantity(Field field, const events::FieldRules& rules);
  /// The same by the rules that the field is declared with.
  std::optional<double> quantity(Field field);
  /// A whole number from 0 to `rules.most`.
  std::optional<std::int64_t> count(Field field, const events::FieldRules& rules);
  std::optional<Time> time(Field field);

  /// The position of the value among `choices`, in any letter case.
  std::optional<std::size_t> choice(Field field, std::span<const std::string_view> choices);
  template <class Enum>
  std::optional<Enum> choice(Field field) {
    const auto index = choice(field, kNames<Enum>);
    return index ? std::optional{static_cast<Enum>(*index)} : std::nullopt;
  }

  /// Node names lose their domain if the reader shortens them.
  std::string node(Field field);
  std::vector<std::string> nodes();
  /// The full names of the nodes that were shortened, and those in the record's `full_node_names`.
  std::vector<std::string> take_full_node_names();
  Features features();
  /// As `format_gpu_indices` writes them.
  std::string gpu_indices(Field field);

  /// Passes on a value that was read from `field`, and fails if there was none.
  template <class Result>
  Result required(Field field, std::optional<Result> value) {
    if (!value) {
      fail_missing(field);
    }
    return value.value_or(Result{});
  }
  std::string_view required(Field field, std::string_view value);

  /// The cause is the field, its value and then `complaint`.
  void fail(Field field, std::string_view complaint,
            RejectReason reason = RejectReason::kInvalidField);
  void fail_missing(Field field, std::string_view hint = {});

  /// The first failure, without its line and text.
  std::optional<Rejection>& failure() { return failure_; }

 private:
  std::vector<std::string> nodes_as_written();
  std::string_view name(Field field, Value value);
  bool is_scalar(Field field, Value value);
  std::optional<double> number(Field field, Value value);
  std::optional<Time> time_from_number(Field field, Value value);
  std::optional<FeatureValue> feature(Value value);
  void add_nodes(Value hostlist, std::vector<std::string>& nodes);
  void fail(Field field, Value value, std::string_view complaint,
            RejectReason reason = RejectReason::kInvalidField);

  const Record& record_;
  NumberReader& numbers_;
  std::string_view time_zone_;
  bool shorten_nodes_;
  std::vector<std::string> full_node_names_;
  std::string_view feature_name_;  ///< The feature being read, for messages.
  std::optional<Rejection> failure_;
};

}  // namespace fleetpulse::formats
