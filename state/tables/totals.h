#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <utility>

#include "models/goodput/ledger.h"
#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// The size of job that an attempt counts under: the GPUs that it began with, or its pods' peak,
/// rounded up to a power of two.
double size_band_of(const goodput::Attempt& attempt);

/// The two ledgers that an account is booked to.
struct Ledgers {
  goodput::Ledger* hours_of_team;
  goodput::Ledger* days_of_user;

  /// As Ledger::book.
  void book(const auto&... entry) const {
    hours_of_team->book(entry...);
    days_of_user->book(entry...);
  }
};

/// Changes to one cluster's hourly and daily totals, gathered so that each is read and written
/// once.
class PendingTotals {
 public:
  /// The ledgers for this account's labels and size. They are valid until `flush`.
  Ledgers ledgers(const goodput::Account& account);

  void flush(Store& store, Name cluster);

 private:
  using Key = std::pair<goodput::Labels, std::int64_t>;  // With a size band, or 0.
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };
  std::unordered_map<Key, goodput::Ledger, Hash> by_team_;
  std::unordered_map<Key, goodput::Ledger, Hash> by_user_;
};

/// The finest label that totals are split by. Finer labels are empty, which makes far fewer rows.
enum class Detail : std::uint8_t { kClass, kTeam, kUser };

/// Hardware, class, team and user.
using LabelNames = std::array<Name, 4>;
LabelNames label_names(const Descriptors& job, Detail detail);

struct TotalsQuery {
  TimeRange range;                 ///< Whole hours.
  bool needs_hours = false;        ///< If false, a whole day comes as one row.
  Detail detail = Detail::kClass;  ///< kUser needs a range of whole days.
};

/// A range of whole hours as whole days, which may be empty, and the hours on either side.
struct DaysAndHours {
  explicit DaysAndHours(TimeRange range);

  TimeRange hours_before;
  TimeRange days;
  TimeRange hours_after;
};

/// Visits rows that together cover the range once, each with the start of its hour or day.
void scan_totals(
    const View& view, Name cluster, const TotalsQuery& query,
    const std::function<void(Time, const goodput::Labels&, const goodput::Totals&)>& visit);

}  // namespace fleetpulse::state
