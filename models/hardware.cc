#include "models/hardware.h"

#include <absl/strings/ascii.h>

#include <stdexcept>

#include "models/accelerators.h"

namespace fleetpulse {

std::string fold_case(std::string_view name) {
  std::string folded{name};
  for (char& letter : folded) {
    letter = absl::ascii_tolower(static_cast<unsigned char>(letter));
  }
  return folded;
}

void HardwareCatalog::add(const std::string& name, HardwareSpec spec) {
  const auto claim = [&](const std::string& spelling) {
    const std::string& owner =
        names_by_lower_case_.try_emplace(fold_case(spelling), name).first->second;
    if (owner != name) {
      throw std::invalid_argument("\"" + spelling + "\" already names the hardware " + owner);
    }
  };
  claim(name);
  for (const std::string& alias : spec.aliases) {
    claim(alias);
  }
  specs_.insert_or_assign(name, std::move(spec));
}

std::string HardwareCatalog::canonical(std::string_view name) const {
  const auto known = names_by_lower_case_.find(fold_case(name));
  return known == names_by_lower_case_.end() ? std::string{name} : known->second;
}

const HardwareSpec* HardwareCatalog::find(std::string_view name) const {
  const auto known = names_by_lower_case_.find(fold_case(name));
  const auto spec = known == names_by_lower_case_.end() ? specs_.end() : specs_.find(known->second);
  return spec == specs_.end() ? nullptr : &spec->second;
}

bool HardwareCatalog::add_price(std::string_view name, const std::string& cluster, Time from,
                                double cost_per_gpu_hour) {
  return dated_prices_[fold_case(canonical(name))].add(cluster, from, cost_per_gpu_hour);
}

std::optional<double> HardwareCatalog::price_at(std::string_view name, std::string_view cluster,
                                                Time time) const {
  if (!dated_prices_.empty()) {
    const auto dated = dated_prices_.find(fold_case(canonical(name)));
    if (const auto price =
            dated == dated_prices_.end() ? std::nullopt : dated->second.at(cluster, time)) {
      return price;
    }
  }
  const HardwareSpec* const spec = find(name);
  return spec != nullptr ? spec->cost_per_gpu_hour : std::nullopt;
}

void HardwareCatalog::add_price_changes(std::string_view cluster, TimeRange range,
                                        std::set<Time>& changes) const {
  for (const auto& [name, prices] : dated_prices_) {
    prices.add_changes(cluster, range, changes);
  }
}

HardwareSpec HardwareCatalog::describe(std::string_view name) const {
  const HardwareSpec* configured = find(name);
  HardwareSpec spec = configured != nullptr ? *configured : HardwareSpec{};
  const Accelerator* builtin = find_accelerator(canonical(name));
  for (const std::string& alias : spec.aliases) {
    builtin = builtin != nullptr ? builtin : find_accelerator(alias);
  }
  spec.aliases.clear();
  if (builtin != nullptr) {
    const auto fall_back = [](std::optional<double>& figure, double vendors) {
      if (!figure && vendors > 0) {
        figure = vendors;
      }
    };
    fall_back(spec.memory_gb, builtin->memory_gb);
    fall_back(spec.tflops, builtin->tflops);
    fall_back(spec.bandwidth_gbs, builtin->bandwidth_gbs);
    fall_back(spec.tdp_watts, builtin->tdp_watts);
  }
  return spec;
}

}  // namespace fleetpulse
