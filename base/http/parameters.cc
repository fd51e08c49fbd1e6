#include "base/http/parameters.h"

#include <fmt/format.h>

#include <charconv>

#include "base/nearest_name.h"

namespace fleetpulse::http {

std::string suggestion(std::string_view name, std::span<const std::string_view> known) {
  const std::optional<std::string> nearest = nearest_name(name, known);
  return nearest ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

Problem unknown_value(std::string_view field, std::string_view value,
                      std::span<const std::string_view> known) {
  return {kBadRequest,
          fmt::format("'{}' is not one of {}{}", value, fmt::join(known, ", "),
                      suggestion(value, known)),
          std::string(field)};
}

std::optional<std::string> Parameters::text(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end() || found->second.empty()) {
    return std::nullopt;
  }
  return found->second;
}

std::optional<std::int64_t> Parameters::integer(std::string_view name, std::int64_t least,
                                                std::int64_t most) const {
  const std::optional<std::string> given = text(name);
  if (!given) {
    return std::nullopt;
  }
  std::int64_t value = 0;
  const char* const last = given->data() + given->size();
  const auto [end, error] = std::from_chars(given->data(), last, value);
  if (error != std::errc{} || end != last || value < least || value > most) {
    throw Problem(kBadRequest,
                  fmt::format("'{}' is not a whole number from {} to {}", *given, least, most),
                  std::string(name));
  }
  return value;
}

}  // namespace fleetpulse::http
