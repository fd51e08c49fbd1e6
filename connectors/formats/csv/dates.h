#pragma once

#include <bitset>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "connectors/formats/csv/settings.h"

namespace fleetpulse::formats {

struct WrittenDate;

/// Whether `text` begins with a date, in any spelling that a DateReader knows.
bool begins_with_date(std::string_view text);

/// Rewrites one table's dates as `parse_time` reads them: `3/1/26 2:30 PM`, `01.03.2026 14:30`,
/// `1 Mar 2026`, `20260301` and the serial number `46082.6`.
///
/// Each date rules out the orders of day, month and year in which it would not exist. A date is
/// read only if all the remaining orders agree on it.
class DateReader {
 public:
  enum class Verdict : std::uint8_t {
    kUnchanged,  ///< Already plain, or else no date at all.
    kRewritten,
    kSerial,
    kAmbiguous,
    kImpossible,  ///< The date exists in none of the remaining orders.
  };

  /// A two-digit number is not read as a leading year if that year would be after `now`.
  DateReader(std::optional<DateOrder> order, Time now);

  Verdict read(std::string_view text, std::string& rewritten);

 private:
  using Orders = std::bitset<3>;

  Verdict settle(const WrittenDate& date, std::chrono::year_month_day& settled);

  Orders orders_;
  bool is_configured_;
  bool is_mixed_ = false;  ///< Whether the table has dates in orders that contradict each other.
  std::chrono::year this_year_;
};

}  // namespace fleetpulse::formats
