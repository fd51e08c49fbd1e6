#include "connectors/formats/native/draft.h"

#include <array>
#include <charconv>

#include "base/numbers.h"
#include "base/text.h"
#include "events/limits.h"

namespace fleetpulse::formats {

Draft::Draft(std::string_view type, std::optional<Time> when) {
  text(Field::kType, type).time(Field::kTime, when);
}

Draft& Draft::text(Field field, std::string_view value) {
  record_.set(field, keep(value));
  return *this;
}

Draft& Draft::number(Field field, std::optional<double> value) {
  record_.set(field, value ? keep(*value) : Value{});
  return *this;
}

Draft& Draft::time(Field field, std::optional<Time> value) {
  return value ? text(field, format_time(*value)) : *this;
}

Draft& Draft::feature(std::string_view name, std::string_view value) {
  return value.empty() ? *this : add_feature(name, keep(value));
}

Draft& Draft::feature(std::string_view name, double value) {
  return add_feature(name, keep(value));
}

Draft& Draft::jobs(const std::vector<const ListedJob*>& entries) {
  record_.set(Field::kJobs, kListValue);
  for (const ListedJob* entry : entries) {
    const auto text_of = [this]<class Member>(const Member& member) -> Value {
      if constexpr (std::is_enum_v<Member>) {
        return {.text = name_of(member)};
      } else if constexpr (std::is_same_v<Member, std::optional<Time>>) {
        return member ? this->keep(format_time(*member)) : Value{};
      } else {
        return {.text = member};
      }
    };
    record_.jobs.push_back(events::kDeclarations<ListedJob>.apply(
        [&](const auto&... each) { return ListedValues{text_of(entry->*each.member)...}; }));
  }
  return *this;
}

Draft& Draft::add_feature(std::string_view name, Value value) {
  record_.set(Field::kFeatures, kObjectValue);
  record_.features.emplace_back(keep(name).text, value);
  return *this;
}

Value Draft::keep(std::string_view text) {
  return {Value::Kind::kText, texts_.emplace_front(to_valid_utf8(text, kMaxRecordBytes))};
}

Value Draft::keep(double number) {
  std::array<char, 32> digits;
  // Whole numbers are written in full, since a job id of 1e+06 would be rejected.
  const auto format =
      is_exact_integer(number) ? std::chars_format::fixed : std::chars_format::general;
  char* end = std::to_chars(digits.begin(), digits.end(), number, format).ptr;
  return {Value::Kind::kNumber, texts_.emplace_front(digits.data(), end)};
}

}  // namespace fleetpulse::formats
