#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse {

struct HardwareSpec {
  std::optional<double> cost_per_gpu_hour;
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

 private:
  Specs specs_;
  std::map<std::string, std::string> names_by_lower_case_;
};

}  // namespace fleetpulse
