#include "models/cost/charges.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/cost/prices.h"

namespace fleetpulse::cost {
namespace {

using enum Money;
using enum Quantity;

constexpr auto kPartsOfCost = static_cast<std::size_t>(kRefund);
/// Less of any quantity, or of money, is floating-point noise.
constexpr double kNoise = 1e-6;
constexpr std::int64_t kMicrosPerCent = 10'000;

/// Going through millionths makes a tie round the same way, in whatever order it was summed.
std::int64_t to_micros(double money) {
  constexpr double kMostMicros = 9e18;
  return std::llround(std::clamp(money * 1e6, -kMostMicros, kMostMicros));
}

std::int64_t floor_to_cents(std::int64_t micros) {
  return micros / kMicrosPerCent - (micros % kMicrosPerCent < 0 ? 1 : 0);
}

std::int64_t cents_of_sum(std::span<const double> amounts) {
  const auto sum = static_cast<double>(std::accumulate(amounts.begin(), amounts.end(), 0.L));
  return floor_to_cents(to_micros(sum) + kMicrosPerCent / 2);
}

/// Whole cents near each of `amounts` that add up to `total_cents`, which is near their sum.
std::vector<std::int64_t> apportion(std::int64_t total_cents, std::span<const double> amounts) {
  std::vector<std::int64_t> cents;
  std::vector<std::pair<std::int64_t, std::size_t>> largest_remainders;
  for (const double amount : amounts) {
    const std::int64_t micros = to_micros(amount);
    const std::int64_t whole = floor_to_cents(micros);
    if (amount != 0) {
      largest_remainders.emplace_back(whole * kMicrosPerCent - micros, cents.size());
    }
    cents.push_back(whole);
    total_cents -= whole;
  }
  std::ranges::sort(largest_remainders);
  for (const auto& [remainder, index] : largest_remainders) {
    if (total_cents > 0) {
      ++cents[index];
      --total_cents;
    }
  }
  if (total_cents != 0 &&
      !amounts.empty()) {  // The total was over a cent an amount from their sum.
    const auto largest =
        std::ranges::max_element(amounts, {}, [](double each) { return std::abs(each); });
    cents[static_cast<std::size_t>(largest - amounts.begin())] += total_cents;
  }
  return cents;
}

/// Whether `unknown`, a part of `whole`, is all that there is.
bool is_all(double unknown, double whole) {
  return std::abs(unknown) > kNoise && std::abs(whole - unknown) <= kNoise;
}

std::optional<double> from_cents(bool is_known, std::int64_t cents) {
  return is_known ? std::optional{static_cast<double>(cents) / 100} : std::nullopt;
}

}  // namespace

Owner Owner::grouped(const Grouping& by) const {
  Owner kept;
  for (const Dimension dimension : by) {
    kept[dimension] = (*this)[dimension];
  }
  return kept;
}

Rates rates_at(const Site& site, std::string_view cluster, std::string_view hardware, Time time) {
  return {price_at(site, cluster, hardware, time), site.hardware.describe(hardware).tdp_watts,
          site.cost_per_kwh.at(cluster, time), site.co2e_grams_per_kwh.at(cluster, time)};
}

void Charge::add(const goodput::Totals& totals, const Rates& rates) {
  using goodput::Bucket;
  using goodput::to_gpu_hours;
  const double gpu_hours = to_gpu_hours(totals.allocated);
  const goodput::GpuTime unreported = totals.buckets[Bucket::kUnreported];
  const goodput::GpuTime productive = totals.buckets[Bucket::kProductive];
  const goodput::GpuTime idle = totals.buckets[Bucket::kPaused] + totals.buckets[Bucket::kStalled];
  const double price = rates.cost_per_gpu_hour.value_or(0);
  quantities[kGpuHours] += gpu_hours;
  quantities[kUnpricedGpuHours] += rates.cost_per_gpu_hour ? 0 : gpu_hours;
  quantities[kReportedGpuHours] += to_gpu_hours(totals.allocated - unreported);
  money[kProductive] += price * to_gpu_hours(productive);
  money[kIdle] += price * to_gpu_hours(idle);
  money[kUnreported] += price * to_gpu_hours(unreported);
  money[kLostOtherwise] += price * to_gpu_hours(totals.allocated - unreported - productive - idle);

  quantities[kGpuHoursWithoutTdp] += rates.tdp_watts ? 0 : gpu_hours;
  add_energy(gpu_hours * rates.tdp_watts.value_or(0) / 1000, rates);
}

void Charge::revise(const activity::Usage& usage, const goodput::Totals& totals,
                    const Rates& rates) {
  const double wasted =
      rates.cost_per_gpu_hour.value_or(0) * goodput::to_gpu_hours(usage.wasted_unreported);
  money[kUnreported] -= wasted;
  money[kIdle] += wasted;

  const double metered = goodput::to_gpu_hours(totals.allocated) *
                         usage.coverage(activity::Sum::kMeteredS, totals.allocated).value_or(0);
  quantities[kMeteredGpuHours] += metered;
  quantities[kGpuHoursWithoutTdp] -= rates.tdp_watts ? 0 : metered;
  add_energy(usage.energy_kwh().value_or(0) - metered * rates.tdp_watts.value_or(0) / 1000, rates);
}

void Charge::add_energy(double kwh, const Rates& rates) {
  quantities[kKwh] += kwh;
  quantities[kUnpricedKwh] += rates.cost_per_kwh ? 0 : kwh;
  quantities[kKwhWithoutCarbon] += rates.co2e_grams_per_kwh ? 0 : kwh;
  quantities[kCo2eKg] += kwh * rates.co2e_grams_per_kwh.value_or(0) / 1000;
  money[kElectricity] += kwh * rates.cost_per_kwh.value_or(0);
}

void Charge::add_unheld(double gpu_hours, const Rates& rates) {
  quantities[kGpuHours] += gpu_hours;
  quantities[kUnpricedGpuHours] += rates.cost_per_gpu_hour ? 0 : gpu_hours;
  money[kIdle] += gpu_hours * rates.cost_per_gpu_hour.value_or(0);
}

void Charge::blame_infrastructure(double gpu_hours, const Rates& rates, bool is_assumed) {
  double& source = money[is_assumed ? kUnreported : kLostOtherwise];
  const double moved =
      std::min(gpu_hours * rates.cost_per_gpu_hour.value_or(0), std::max(source, 0.));
  source -= moved;
  money[kLostToInfrastructure] += moved;
  quantities[kAssumedLostGpuHours] += is_assumed ? gpu_hours : 0;
}

void Charge::add(const Charge& other, double factor) {
  for (const Quantity each : all_values<Quantity>()) {
    quantities[each] += factor * other.quantities[each];
  }
  for (const Money each : all_values<Money>()) {
    money[each] += factor * other.money[each];
  }
}

double Charge::cost() const {
  return std::accumulate(money.values.begin(), money.values.begin() + kPartsOfCost, 0.);
}

void add_grouped(const Charges& charges, const Grouping& by, Charges& sum, double factor) {
  for (const auto& [owner, charge] : charges) {
    // Charges are often grouped so already, and then `end()` is the right insertion hint.
    sum.try_emplace(sum.end(), owner.grouped(by))->second.add(charge, factor);
  }
}

void refund_infrastructure(Charges& charges) {
  for (auto& [owner, charge] : charges) {
    charge.money[kRefund] = charge.money[kLostToInfrastructure];
  }
}

void drop_negligible(Charges& charges) {
  constexpr double kLeastMoney = 1e-4;
  std::erase_if(charges, [&](const auto& entry) {
    const Charge& charge = entry.second;
    return std::abs(charge.quantities[kGpuHours]) < kNoise &&
           std::abs(charge.cost()) < kLeastMoney && std::abs(charge.money[kRefund]) < kLeastMoney;
  });
}

std::int64_t Line::cost_cents() const {
  return std::accumulate(cents.values.begin(), cents.values.begin() + kPartsOfCost,
                         std::int64_t{0});
}

bool Line::is_priced() const {
  return cost_cents() != 0 || !is_all(quantities[kUnpricedGpuHours], quantities[kGpuHours]);
}

std::optional<double> Line::cost() const {
  return from_cents(is_priced(), cost_cents());
}

std::optional<double> Line::amount_due() const {
  return from_cents(is_priced(), cost_cents() - cents[kRefund]);
}

std::optional<double> Line::money(Money part) const {
  bool is_known = is_priced();
  if (part == kElectricity) {
    is_known = energy_kwh() && !is_all(quantities[kUnpricedKwh], quantities[kKwh]);
  } else if (part == kProductive || part == kLostOtherwise || part == kIdle) {
    is_known = is_known && (std::abs(quantities[kReportedGpuHours]) > kNoise ||
                            std::abs(quantities[kGpuHours]) <= kNoise);
  }
  return from_cents(is_known || cents[part] != 0, cents[part]);
}

std::optional<double> Line::energy_kwh() const {
  return is_all(quantities[kGpuHoursWithoutTdp], quantities[kGpuHours])
             ? std::nullopt
             : std::optional{quantities[kKwh]};
}

std::optional<double> Line::co2e_kg() const {
  return energy_kwh() && !is_all(quantities[kKwhWithoutCarbon], quantities[kKwh])
             ? std::optional{quantities[kCo2eKg]}
             : std::nullopt;
}

Line& Line::operator+=(const Line& other) {
  for (const Quantity each : all_values<Quantity>()) {
    quantities[each] += other.quantities[each];
  }
  for (const Money each : all_values<Money>()) {
    cents[each] += other.cents[each];
  }
  return *this;
}

Lines to_lines(const Charges& charges) {
  std::vector<double> refunds;
  std::vector<double> electricity;
  std::vector<double> dues;
  for (const auto& [owner, charge] : charges) {
    refunds.push_back(charge.money[kRefund]);
    electricity.push_back(charge.money[kElectricity]);
    dues.push_back(charge.cost());
  }
  const std::int64_t all_due_cents = cents_of_sum(dues) - cents_of_sum(refunds);
  const std::vector refund_cents = apportion(cents_of_sum(refunds), refunds);
  const std::vector electricity_cents = apportion(cents_of_sum(electricity), electricity);
  // Refunds are rounded first, so that a line that is wholly refunded owes not a cent.
  for (std::size_t index = 0; index < dues.size(); ++index) {
    const bool owes = std::abs(dues[index] - refunds[index]) > kNoise;
    dues[index] = owes ? dues[index] - static_cast<double>(refund_cents[index]) / 100 : 0;
  }
  const std::vector due_cents = apportion(all_due_cents, dues);

  Lines lines;
  for (const auto& [owner, charge] : charges) {
    const std::size_t index = lines.size();
    Line line{charge.quantities};
    EnumMap<Money, double> unrefunded = charge.money;
    unrefunded[kLostToInfrastructure] -= charge.money[kRefund];
    std::ranges::copy(apportion(due_cents[index], std::span{unrefunded.values}.first(kPartsOfCost)),
                      line.cents.values.begin());
    line.cents[kLostToInfrastructure] += refund_cents[index];
    line.cents[kRefund] = refund_cents[index];
    line.cents[kElectricity] = electricity_cents[index];
    lines.emplace_hint(lines.end(), owner, line);
  }
  return lines;
}

}  // namespace fleetpulse::cost
