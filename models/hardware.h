#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "models/rates.h"

namespace fleetpulse {

struct HardwareSpec {
  std::optional<double> cost_per_gpu_hour;  ///< Before any dated price: see `price_at`.
  std::optional<double> memory_gb;
  std::optional<double> tflops;  ///< Dense 16-bit.
  std::optional<double> bandwidth_gbs;
  std::optional<double> tdp_watts;
  std::vector<std::string> aliases;

  bool operator==(const HardwareSpec&) const = default;
};

/// `name` with its ASCII letters in lower case, which is how hardware names are compared.
std::string fold_case(std::string_view name);

/// The accelerator types that a site has described. Names and aliases match in any letter case.
class HardwareCatalog {
 public:
  using Specs = std::map<std::string, HardwareSpec, std::less<>>;

  /// Throws std::invalid_argument if the name or an alias already means another type.
  void add(const std::string& name, HardwareSpec spec);

  /// The catalogue's name for `name`; `name` itself if the catalogue has none.
  std::string canonical(std::string_view name) const;

  /// The specification behind a name or alias, or null.
  const HardwareSpec* find(std::string_view name) const;

  /// What is known of `name`: the site's figures, and where it gives none, those of the built-in
  /// type that the name or one of its aliases means (models/accelerators.h). Without aliases.
  HardwareSpec describe(std::string_view name) const;

  const Specs& specs() const { return specs_; }

  /// Dates a price of `name`, which need not be described; its aliases must have been added. An
  /// empty `cluster` means every cluster. False if there is already a price for that date.
  bool add_price(std::string_view name, const std::string& cluster, Time from,
                 double cost_per_gpu_hour);

  /// What a GPU-hour costs at `time`: the cluster's dated price, or else every cluster's, or else
  /// that of the specification.
  std::optional<double> price_at(std::string_view name, std::string_view cluster, Time time) const;

  /// Adds the dates inside `range` on which any price of `cluster` may change.
  void add_price_changes(std::string_view cluster, TimeRange range, std::set<Time>& changes) const;

  /// By canonical name in lower case.
  const std::map<std::string, DatedRate>& dated_prices() const { return dated_prices_; }

 private:
  Specs specs_;
  std::map<std::string, std::string> names_by_lower_case_;
  std::map<std::string, DatedRate> dated_prices_;
};

}  // namespace fleetpulse
