#include "connectors/formats/native/field_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/nearest_name.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "events/gpu_indices.h"
#include "events/limits.h"
#include "events/node_name.h"

namespace fleetpulse::formats {
namespace {

using Kind = Value::Kind;

/// The digits of a Unix time in seconds. Spreadsheets round longer numbers to `1.77236E+09`.
constexpr std::ptrdiff_t kUnixTimeDigits = 10;
constexpr std::string_view kRoundedComplaint =
    "has lost digits to a spreadsheet; format the column as a whole number";

/// Whether a table's cell holds a word such as `NULL`. Text fields take such words as text.
bool means_no_value(Value value) {
  return value.kind == Kind::kCell && is_null_marker(value.text);
}

bool is_whole_number(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

bool is_rounded_by_spreadsheet(Value value) {
  const std::size_t exponent =
      value.kind == Kind::kCell ? value.text.find("E+") : std::string_view::npos;
  return exponent != std::string_view::npos && is_digit(value.text[0]) &&
         std::ranges::count_if(value.text.substr(0, exponent), is_digit) < kUnixTimeDigits;
}

std::string list_choices(std::string_view given, std::span<const std::string_view> choices) {
  if (const auto nearest = nearest_name(given, choices)) {
    return "is not known; did you mean " + quote(*nearest) + "?";
  }
  return fmt::format("is not one of {}", fmt::join(choices, ", "));
}

}  // namespace

std::string_view FieldReader::name(Field field, Value value) {
  if (value.text.size() > kMaxNameBytes) {
    fail(field, value, "is longer than " + std::to_string(kMaxNameBytes) + " bytes",
         RejectReason::kTooLarge);
    return {};
  }
  return is_scalar(field, value) ? value.text : std::string_view{};
}

bool FieldReader::is_scalar(Field field, Value value) {
  if (value.kind == Kind::kList || value.kind == Kind::kObject || value.kind == Kind::kBoolean) {
    fail(field, value, "is neither text nor a number");
    return false;
  }
  if (value.kind == Kind::kNumber && !is_digit(value.text.back())) {
    fail(field, value, "is not a finite number; write null for no value");
    return false;
  }
  if (value.text.find('\0') != std::string_view::npos) {
    fail(field, value, "holds a NUL character");
    return false;
  }
  return true;
}

std::string_view FieldReader::identifier(Field field) {
  std::string_view text = name(field);
  const Value value = record_[field];
  // Data frames turn a column of integers into reals once it has a gap.
  if (value.kind != Kind::kText && text.ends_with(".0") &&
      is_whole_number(text.substr(0, text.size() - 2))) {
    text.remove_suffix(2);
  }
  if (value.kind == Kind::kNumber && !is_whole_number(text)) {
    fail(field, "is neither text nor a whole number from 0");
  } else if (is_rounded_by_spreadsheet(value)) {
    fail(field, kRoundedComplaint);
  }
  return text;
}

std::string FieldReader::prose(Field field) {
  const Value value = record_[field];
  return record_.has(field) && is_scalar(field, value) ? to_valid_utf8(value.text, kMaxTextBytes)
                                                       : std::string{};
}

std::optional<double> FieldReader::number(Field field, Value value) {
  NumberReader::Result result;
  if (value.kind == Kind::kNumber) {
    result.number = parse_plain<double>(value.text);
  } else {
    result = numbers_.read(value.text);
  }
  if (result.number && std::isfinite(*result.number)) {
    return *result.number + 0.0;  // Turns -0 into 0.
  }
  if (result.ambiguous) {
    fail(field, value, kAmbiguousNumberComplaint);
  } else if (!means_no_value(value)) {
    fail(field, value, value.kind == Kind::kNumber ? "is not a finite number" : "is not a number");
  }
  return std::nullopt;
}

std::optional<double> FieldReader::quantity(Field field) {
  static const auto declared_rules = [] {
    EnumMap<Field, events::FieldRules> rules;
    for_each_event_struct([&]<class Struct>(std::type_identity<Struct>) {
      events::for_each_declared<Struct>([&]<class Declared>(Declared) {
        if constexpr (!Declared::kName.empty()) {
          rules[declared_field(Declared::kName)] = Declared::kRules;
        }
      });
    });
    return rules;
  }();
  return record_.has(field) ? quantity(field, declared_rules[field]) : std::nullopt;
}

std::optional<double> FieldReader::quantity(Field field, const events::FieldRules& rules) {
  const auto value = number(field, record_[field]);
  if (!value) {
    return std::nullopt;
  }
  if (*value < 0) {
    fail(field, "is negative");
  } else if (*value > rules.most) {
    fail(field, "is above the greatest allowed, " + std::to_string(std::llround(rules.most)));
  } else if (*value == 0 && rules.zero == events::Zero::kRejected) {
    fail(field, "is not a usable limit; leave it out where there is none");
  } else {
    return value;
  }
  return std::nullopt;
}

std::optional<std::int64_t> FieldReader::count(Field field, const events::FieldRules& rules) {
  const auto exact = parse_plain<std::int64_t>(record_[field].text);
  if (exact && *exact >= (rules.zero == events::Zero::kRejected ? 1 : 0) && *exact <= kMaxStep &&
      static_cast<double>(*exact) <= rules.most) {
    return exact;
  }
  const auto value = quantity(field, rules);
  if (value && (exact || *value != std::floor(*value))) {
    fail(field, "is not a whole number up to " + std::to_string(kMaxStep));
  }
  return value ? std::optional{static_cast<std::int64_t>(*value)} : std::nullopt;
}

std::optional<Time> FieldReader::time(Field field) {
  if (!record_.has(field)) {
    return std::nullopt;
  }
  const Value value = record_[field];
  if (is_rounded_by_spreadsheet(value)) {
    fail(field, kRoundedComplaint);
    return std::nullopt;
  }
  const auto time = parse_time(value.text, time_zone_);
  if (!time) {
    return time_from_number(field, value);
  }
  if (*time < kEarliestTime) {
    fail(field, "is before " + format_time(kEarliestTime));
    return std::nullopt;
  }
  return time;
}

/// For a value that `parse_time` refused: zero, a number in a local style, or a mistake.
std::optional<Time> FieldReader::time_from_number(Field field, Value value) {
  const auto number = numbers_.read(value.text).number;
  const auto time = number ? from_unix_time(*number) : std::nullopt;
  if (time || number == 0 || means_no_value(value)) {
    return time;
  }
  if (number) {
    fail(field, "is not a Unix time since 1990 in s, ms, µs or ns");
  } else if (parse_time(value.text, "UTC")) {
    fail(field, "has no offset, and the time zone " + quote(time_zone_) + " is not known");
  } else {
    fail(field, "is not a time; write the year first, as in 2026-03-01T10:00:00Z, or a Unix time");
  }
  return std::nullopt;
}

std::optional<std::size_t> FieldReader::choice(Field field,
                                               std::span<const std::string_view> choices) {
  if (!record_.has(field)) {
    return std::nullopt;
  }
  const Value value = record_[field];
  auto found = std::ranges::find(choices, value.text);
  if (found == choices.end()) {
    found = std::ranges::find_if(choices, [given = trim(value.text)](std::string_view each) {
      return equals_lower_case(given, each);
    });
  }
  if (found != choices.end()) {
    return found - choices.begin();
  }
  if (!means_no_value(value)) {
    fail(field, list_choices(value.text, choices),
         field == Field::kType ? RejectReason::kUnknownType : RejectReason::kInvalidField);
  }
  return std::nullopt;
}

std::string FieldReader::node(Field field) {
  std::string node{name(field)};
  if (shorten_nodes_) {
    shorten_node_name(node, full_node_names_);
  }
  return node;
}

std::vector<std::string> FieldReader::nodes() {
  std::vector<std::string> nodes = nodes_as_written();
  if (shorten_nodes_) {
    for (std::string& each : nodes) {
      shorten_node_name(each, full_node_names_);
    }
  }
  sort_distinct(nodes);
  return nodes;
}

std::vector<std::string> FieldReader::take_full_node_names() {
  if (record_.has(Field::kFullNodeNames)) {
    Hostlist stated = expand_hostlist(record_[Field::kFullNodeNames].text);
    if (stated.failure) {
      fail(Field::kFullNodeNames, stated.failure->cause, stated.failure->reason);
    }
    for (std::string& each : stated.names) {
      shorten_node_name(each, full_node_names_);
    }
  }
  sort_distinct(full_node_names_);
  return std::move(full_node_names_);
}

std::vector<std::string> FieldReader::nodes_as_written() {
  std::vector<std::string> nodes;
  if (record_[Field::kNodes].kind != Kind::kList) {
    // A bare number is most likely a count of nodes. As a name it would match no fault's node.
    if (is_whole_number(record_[Field::kNodes].text)) {
      fail(Field::kNodes, "is a number, where a list of names or a hostlist belongs");
    }
    add_nodes(record_[Field::kNodes], nodes);
    return nodes;
  }
  nodes.reserve(std::min(record_.nodes.size(), kMaxNodes));
  std::size_t bytes = 0;
  for (const Value element : record_.nodes) {
    const std::size_t measured = nodes.size();
    if (element.text.find('[') != std::string_view::npos) {
      add_nodes(element, nodes);
    } else if (!element.text.empty()) {
      nodes.emplace_back(name(Field::kNodes, element));
    }
    for (const std::string& added : std::span{nodes}.subspan(measured)) {
      bytes += added.size();
    }
    if (nodes.size() > kMaxNodes || bytes > kMaxNodeNamesBytes) {
      fail(Field::kNodes,
           "has more than " + std::to_string(kMaxNodes) + " names, or very long ones",
           RejectReason::kTooLarge);
    }
    if (failure_) {
      return {};
    }
  }
  return nodes;
}

void FieldReader::add_nodes(Value hostlist, std::vector<std::string>& nodes) {
  if (hostlist.text.empty() || !is_scalar(Field::kNodes, hostlist)) {
    return;
  }
  Hostlist expanded = expand_hostlist(hostlist.text);
  if (expanded.failure) {
    fail(Field::kNodes, hostlist, expanded.failure->cause, expanded.failure->reason);
  }
  std::ranges::move(expanded.names, std::back_inserter(nodes));
}

std::string FieldReader::gpu_indices(Field field) {
  const Value value = record_[field];
  if (!is_scalar(field, value) || means_no_value(value)) {
    return {};
  }
  if (value.text.size() > kMaxNodeNamesBytes) {
    fail(field, "is longer than a job's list of nodes may be", RejectReason::kTooLarge);
    return {};
  }
  const std::optional indices = parse_gpu_indices(value.text);
  if (!indices) {
    fail(field,
         fmt::format("is not like 0-3 or gx01:0-3;gx02:0,2, with indices up to {}", kMaxGpuIndex));
  }
  return indices ? format_gpu_indices(*indices) : std::string{};
}

Features FieldReader::features() {
  Features features;
  if (record_.has(Field::kFeatures) && record_[Field::kFeatures].kind != Kind::kObject) {
    fail(Field::kFeatures, "is not an object");
  } else if (record_.features.size() > kMaxFeatures) {
    fail(Field::kFeatures, "has more than " + std::to_string(kMaxFeatures) + " members",
         RejectReason::kTooLarge);
  } else {
    for (const auto& [key, value] : record_.features) {
      feature_name_ = name(Field::kFeatures, {Kind::kText, key});
      const auto read = feature(value);
      if (read && features.try_emplace(std::string{key}, *read).first->second != *read) {
        fail(Field::kFeatures, value, "differs from an earlier value of that feature");
      }
      feature_name_ = {};
    }
  }
  return features;
}

std::optional<FeatureValue> FieldReader::feature(Value value) {
  if (value.text.empty()) {
    return std::nullopt;
  }
  if (value.kind == Kind::kBoolean) {
    return std::string{value.text};
  }
  // Read with a copy of the reader: a cell that may be text must not settle the decimal mark.
  const auto guess =
      value.kind == Kind::kCell ? NumberReader{numbers_}.read(value.text) : NumberReader::Result{};
  if (value.kind != Kind::kNumber && !guess.number && !guess.ambiguous) {
    return std::string{name(Field::kFeatures, value)};
  }
  const auto amount = guess.number ? guess.number : number(Field::kFeatures, value);
  if (amount && std::abs(*amount) > kMaxFeatureMagnitude) {
    fail(Field::kFeatures, value, "is too large");
  }
  return amount;
}

std::string_view FieldReader::required(Field field, std::string_view value) {
  if (value.empty()) {
    fail_missing(field);
  }
  return value;
}

void FieldReader::fail(Field field, std::string_view complaint, RejectReason reason) {
  fail(field, record_[field], complaint, reason);
}

void FieldReader::fail(Field field, Value value, std::string_view complaint, RejectReason reason) {
  if (failure_) {
    return;
  }
  std::string subject{name_of(field)};
  if (!feature_name_.empty()) {
    subject.append(".").append(feature_name_);
  }
  std::string shown = quote(value.text);
  if (value.kind != Kind::kText && value.kind != Kind::kCell) {
    shown = shown.substr(1, shown.size() - 2);
  }
  failure_ = Rejection{reason, subject, subject + " " + shown + " " + std::string{complaint}};
}

void FieldReader::fail_missing(Field field, std::string_view hint) {
  if (record_.has(field)) {
    fail(field, "stands for no value, but one is needed", RejectReason::kMissingField);
  } else if (!failure_) {
    const std::string subject{name_of(field)};
    failure_ = Rejection{RejectReason::kMissingField, subject,
                         subject + " is missing" + std::string{hint}};
  }
}

}  // namespace fleetpulse::formats
