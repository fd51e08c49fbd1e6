#include "models/hardware.h"

#include <stdexcept>

namespace fleetpulse {
namespace {

std::string lower_case(std::string_view name) {
  std::string lower{name};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

}  // namespace

void HardwareCatalog::add(const std::string& name, HardwareSpec spec) {
  const auto claim = [&](const std::string& spelling) {
    const std::string& owner =
        names_by_lower_case_.try_emplace(lower_case(spelling), name).first->second;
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
  const auto known = names_by_lower_case_.find(lower_case(name));
  return known == names_by_lower_case_.end() ? std::string{name} : known->second;
}

const HardwareSpec* HardwareCatalog::find(std::string_view name) const {
  const auto known = specs_.find(canonical(name));
  return known == specs_.end() ? nullptr : &known->second;
}

}  // namespace fleetpulse
