#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fleetpulse::formats {

/// The number that is all of `text`, as programs write it. The locale plays no part.
template <class Number>
std::optional<Number> parse_plain(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

/// Reads numbers as people write them: `1234.5`, `1234,5`, `1,234.5`, `1.234,5`, `1 234`.
///
/// `1,234` and `1.234` each have two readings. The document's separator and its earlier numbers
/// settle which is meant, or else the number is refused.
class NumberReader {
 public:
  struct Result {
    std::optional<double> number;  ///< Finite.
    bool ambiguous = false;
  };

  NumberReader() = default;
  /// Spreadsheets separate cells with semicolons where the decimal mark is a comma.
  explicit NumberReader(bool expect_decimal_comma) : expect_comma_{expect_decimal_comma} {}

  Result read(std::string_view text);

 private:
  /// The decimal mark of a number whose one mark could play either part; NUL if that is unknown.
  char settle(char mark) const;

  bool expect_comma_ = false;
  bool saw_decimal_comma_ = false;
  bool saw_decimal_point_ = false;
};

}  // namespace fleetpulse::formats
