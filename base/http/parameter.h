#pragma once

// A parameter is declared once, as a constant. Its route, its command-line option and its entry in
// the OpenAPI description come from that, and calling it reads its value:
//
//     constexpr http::Integer kLimit{"limit", "The most to list", {1, 1000}, 100};
//     const std::int64_t limit = *kLimit(parameters);

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "base/http/parameters.h"

namespace fleetpulse::http {

/// Both ends are allowed.
template <class Value>
struct Between {
  Value least{};
  Value most{};
};

/// What is known of a parameter of any type. An empty value is absent. Reading one throws a Problem
/// that names it.
struct Parameter {
  enum class Type : std::uint8_t { kText, kInteger, kNumber };

  std::string_view name;
  std::string_view placeholder;  ///< Stands for the value in `--help`.
  std::string_view help;
  Type type = Type::kText;
  Between<std::int64_t> integers;
  Between<double> numbers;
  std::span<const std::string_view> choices;
  std::optional<double> default_number;
  std::string_view default_text;
  bool is_required = false;
  bool is_flag = false;  ///< Its option takes no value.

  /// `help`, then the choices and the default.
  std::string full_help() const;
};

struct Text : Parameter {
  constexpr Text(std::string_view key, std::string_view stand_in, std::string_view about)
      : Parameter{key, stand_in, about} {}

  std::optional<std::string> operator()(const Parameters& given) const { return given.text(name); }
};

struct RequiredText : Parameter {
  constexpr RequiredText(std::string_view key, std::string_view stand_in, std::string_view about)
      : Parameter{.name = key, .placeholder = stand_in, .help = about, .is_required = true} {}

  std::string operator()(const Parameters& given) const;
};

struct Integer : Parameter {
  constexpr Integer(std::string_view key, std::string_view about, Between<std::int64_t> allowed,
                    std::optional<double> by_default = {}, std::string_view stand_in = "N")
      : Parameter{key, stand_in, about, Type::kInteger, allowed, {}, {}, by_default} {}

  std::optional<std::int64_t> operator()(const Parameters& given) const;
};

struct Number : Parameter {
  constexpr Number(std::string_view key, std::string_view stand_in, std::string_view about,
                   Between<double> allowed, std::optional<double> by_default = {})
      : Parameter{key, stand_in, about, Type::kNumber, {}, allowed, {}, by_default} {}

  std::optional<double> operator()(const Parameters& given) const;
};

/// `true` or `false`, which is the default.
struct Flag : Parameter {
  static constexpr auto kValues = names("true", "false");

  constexpr Flag(std::string_view key, std::string_view about)
      : Parameter{.name = key, .help = about, .choices = kValues, .is_flag = true} {}

  bool operator()(const Parameters& given) const {
    const std::string value = given.text(name).value_or("false");
    return value == "true" || value == "false" ? value == "true"
                                               : throw unknown_value(name, value, kValues);
  }
};

/// One of an enum's names.
template <class Enum>
struct Choice : Parameter {
  constexpr Choice(std::string_view key, std::string_view stand_in, std::string_view about,
                   std::optional<Enum> by_default = {})
      : Parameter{.name = key,
                  .placeholder = stand_in,
                  .help = about,
                  .choices = kNames<Enum>,
                  .default_text = by_default ? name_of(*by_default) : ""} {}

  std::optional<Enum> operator()(const Parameters& given) const {
    const std::optional<Enum> chosen = given.choice<Enum>(name);
    return chosen ? chosen : from_name<Enum>(default_text);
  }
};

}  // namespace fleetpulse::http
