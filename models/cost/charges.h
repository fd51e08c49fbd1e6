#pragma once

// What GPU time cost, by who held it. Charges are exact; `to_lines` rounds them, once a month.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "models/activity/usage.h"
#include "models/goodput/totals.h"
#include "models/site.h"

namespace fleetpulse::cost {

enum class Dimension : std::uint8_t { kCluster, kTeam, kUser, kHardware, kClass, kJob };

// Closed statements hold the values of the next two enums by position, so add only at the end.

enum class Quantity : std::uint8_t {
  kGpuHours,
  kUnpricedGpuHours,
  kReportedGpuHours,     ///< Of which trainers told enough to say what was productive.
  kAssumedLostGpuHours,  ///< Taken as lost to the infrastructure by jobs that report no progress.
  kGpuHoursWithoutTdp,
  kKwh,
  kUnpricedKwh,
  kKwhWithoutCarbon,
  kCo2eKg,
  kMeteredGpuHours,  ///< Whose energy is from samples, and not from rated power.
};

/// Those before kRefund add up to the cost.
enum class Money : std::uint8_t {
  kProductive,
  kLostToInfrastructure,
  kLostOtherwise,
  kIdle,
  kUnreported,
  kRefund,
  kElectricity,
};

}  // namespace fleetpulse::cost

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::cost::Dimension> =
    names("cluster", "team", "user", "hardware", "class", "job");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::cost::Quantity> =
    names("gpu_hours", "unpriced_gpu_hours", "reported_gpu_hours", "assumed_lost_gpu_hours",
          "gpu_hours_without_tdp", "kwh", "unpriced_kwh", "kwh_without_carbon", "co2e_kg",
          "metered_gpu_hours");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::cost::Money> =
    names("productive", "lost_to_infrastructure", "lost_otherwise", "idle", "unreported", "refund",
          "electricity");

namespace fleetpulse::cost {

using Grouping = std::vector<Dimension>;

/// Whose a charge is. A name is empty if it is unknown, or not grouped by.
struct Owner : EnumMap<Dimension, std::string> {
  /// The same with no names but those of `by`.
  Owner grouped(const Grouping& by) const;
  bool operator<(const Owner& other) const { return values < other.values; }
};

/// What one GPU-hour of a type cost and drew, at some time in some cluster.
struct Rates {
  std::optional<double> cost_per_gpu_hour;
  std::optional<double> tdp_watts;
  std::optional<double> cost_per_kwh;
  std::optional<double> co2e_grams_per_kwh;
};

Rates rates_at(const Site& site, std::string_view cluster, std::string_view hardware, Time time);

struct Charge {
  EnumMap<Quantity, double> quantities;
  EnumMap<Money, double> money;

  /// Adds GPU time. All that was wasted counts as kLostOtherwise until `blame_infrastructure`.
  void add(const goodput::Totals& totals, const Rates& rates);
  /// Revises GPU time that was added, by its samples: their energy replaces the rated, and what was
  /// unreported becomes idle where they show that it was idle or hung.
  void revise(const activity::Usage& usage, const goodput::Totals& totals, const Rates& rates);
  /// Adds GPU-hours that nobody held, as idle. What such GPUs draw is not estimated.
  void add_unheld(double gpu_hours, const Rates& rates);
  /// Moves time that was added to kLostToInfrastructure. Assumed time was added as unreported.
  void blame_infrastructure(double gpu_hours, const Rates& rates, bool is_assumed);
  void add(const Charge& other, double factor);
  double cost() const;

 private:
  void add_energy(double kwh, const Rates& rates);
};

using Charges = std::map<Owner, Charge>;

/// Adds `factor` times each of `charges` to `sum`, grouped `by`.
void add_grouped(const Charges& charges, const Grouping& by, Charges& sum, double factor = 1);

/// Credits each owner with what the infrastructure lost it.
void refund_infrastructure(Charges& charges);

/// Drops the differences that are only floating-point noise.
void drop_negligible(Charges& charges);

/// A charge in whole cents, so that sums of lines are exact. A figure is null if none of it is
/// known.
struct Line {
  EnumMap<Quantity, double> quantities;
  EnumMap<Money, std::int64_t> cents;

  std::int64_t cost_cents() const;
  bool is_priced() const;
  std::optional<double> cost() const;
  /// The cost less the refund.
  std::optional<double> amount_due() const;
  std::optional<double> money(Money part) const;
  std::optional<double> energy_kwh() const;
  std::optional<double> co2e_kg() const;
  Line& operator+=(const Line& other);
};

using Lines = std::map<Owner, Line>;

/// Rounds the total to the nearest cent, and shares that out by largest remainders, among the
/// owners and then among each one's parts. Each cost is thus within a cent of the exact one.
Lines to_lines(const Charges& charges);

}  // namespace fleetpulse::cost
