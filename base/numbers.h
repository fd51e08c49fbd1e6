#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fleetpulse {

/// The number that is all of `text`, as programs write it. The locale plays no part.
template <class Number>
std::optional<Number> parse_plain(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

/// Whether `number` is whole, and small enough that a double holds its neighbours too.
inline bool is_exact_integer(double number) {
  return std::abs(number) <= 0x1p53 && number == std::trunc(number);
}

inline constexpr std::string_view kAmbiguousNumberComplaint =
    "could hold a decimal mark or a thousands separator; write numbers without thousands "
    "separators, and fractions with more or fewer than three decimals";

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

  /// Whether a number such as `1.234` was read as a fraction, and a later one has a decimal comma.
  bool may_have_misread_point() const { return assumed_point_ && saw_decimal_comma_; }

 private:
  /// The decimal mark of a number such as `1,234`, whose one `mark` may also separate thousands.
  /// NUL if the document has not shown which it is.
  char decimal_mark_given(char mark) const;

  bool expect_comma_ = false;
  bool saw_decimal_comma_ = false;
  bool saw_decimal_point_ = false;
  bool assumed_point_ = false;
};

/// Whether `text` is a number under some choice of decimal mark.
bool could_be_number(std::string_view text);

/// `number` in a unit that is `factor` times smaller, without the noise of binary fractions: 1.001
/// kW is exactly 1001 W.
double rescale(double number, double factor);

/// Whether `text` is what databases and data frames write for "no value", such as `NULL` or `N/A`.
bool is_null_marker(std::string_view text);

}  // namespace fleetpulse
