#include "base/http/parameter.h"

#include <fmt/format.h>

#include "base/numbers.h"

namespace fleetpulse::http {

std::string Parameter::full_help() const {
  std::string text{help};
  if (!choices.empty()) {
    text += fmt::format(": {}", fmt::join(choices, ", "));
  }
  if (default_number) {
    text += fmt::format(" (default {})", *default_number);
  } else if (!default_text.empty()) {
    text += fmt::format(" (default {})", default_text);
  }
  return text;
}

std::string RequiredText::operator()(const Parameters& given) const {
  std::optional<std::string> text = given.text(name);
  if (!text) {
    throw Problem(kBadRequest, fmt::format("{} is needed", name), std::string{name});
  }
  return *std::move(text);
}

std::optional<std::int64_t> Integer::operator()(const Parameters& given) const {
  const std::optional<std::int64_t> value = given.integer(name, integers.least, integers.most);
  return value || !default_number ? value : static_cast<std::int64_t>(*default_number);
}

std::optional<double> Number::operator()(const Parameters& given) const {
  const std::optional<std::string> text = given.text(name);
  if (!text) {
    return default_number;
  }
  const std::optional<double> value = parse_plain<double>(*text);
  if (value >= numbers.least && value <= numbers.most) {
    return value;
  }
  throw Problem(
      kBadRequest,
      fmt::format("'{}' is not a number from {} to {}", *text, numbers.least, numbers.most),
      std::string{name});
}

}  // namespace fleetpulse::http
