#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "models/goodput/account.h"
#include "models/goodput/totals.h"

namespace fleetpulse::goodput {

/// The step past which the slice's training is lost.
Cut kept_step_of(const Slice& slice, const Account& account);

/// Totals by period, to which accounts and their slices are booked. Taking back an entry with the
/// account that it was booked under leaves no trace.
class Ledger {
 public:
  enum class Sign : std::int8_t { kAdd = 1, kTakeBack = -1 };

  /// A period so long that there is only one.
  static constexpr Duration kAllTime = kDistantFuture.time_since_epoch();

  /// Keeps only what falls in `range`.
  explicit Ledger(Duration period = kHour, TimeRange range = {}) : period_(period), range_(range) {}

  /// Keeps only what falls in `parts`, which are in order, do not overlap, and must outlive the
  /// ledger. A period that is in several parts is kept as several, each under its own start.
  static Ledger of_parts(std::span<const TimeRange> parts, Duration period = kAllTime);

  /// From the first time that is kept to the last.
  TimeRange range() const { return range_; }

  /// Books what the account itself holds: the attempt, its wait, its interruptions and its tail.
  void book(const Account& account, Sign sign = Sign::kAdd);
  void book(const Slice& slice, const Account& account, Sign sign = Sign::kAdd);

  /// By the start of each period.
  const std::map<Time, Totals>& periods() const { return periods_; }
  Totals sum() const;

 private:
  void book_piece(const Slice& slice, const Account& account, bool is_unknown, Sign sign);
  /// Calls `visit(totals, length)` for each period's part of [from, to).
  template <class Visit>
  void for_each_period(Time from, Time to, Visit visit);

  /// The first part that ends after `time`, which is in the range.
  TimeRange part_after(Time time) const;

  /// Null outside the range.
  Totals* totals_at(Time time);

  Duration period_;
  TimeRange range_;
  std::span<const TimeRange> parts_;  // Empty where all of the range is kept.
  std::map<Time, Totals> periods_;
};

}  // namespace fleetpulse::goodput
