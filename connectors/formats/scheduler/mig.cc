#include "connectors/formats/scheduler/mig.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>

#include "base/enum_names.h"
#include "base/text.h"

namespace fleetpulse::formats {
namespace {

/// The A30 and the RTX PRO 6000 have four compute slices, and all other GPUs seven.
constexpr auto kProfilesOfFourSlices = names("1g.6gb", "2g.12gb", "4g.24gb", "2g.48gb", "4g.96gb");
/// A quarter of an RTX PRO 6000, but a seventh of a GH200.
constexpr std::string_view kSharedProfile = "1g.24gb";

bool is_rtx(std::string_view name) {
  return absl::AsciiStrToLower(std::string{name}).find("rtx") != std::string::npos;
}

}  // namespace

std::optional<double> mig_fraction(std::string_view name, std::string_view product) {
  const std::size_t end = name.rfind("gb");
  const std::size_t mark = name.rfind("g.", end);
  if (end == std::string_view::npos || mark == std::string_view::npos || mark == 0 ||
      name[mark - 1] < '1' || name[mark - 1] > '7') {
    return std::nullopt;
  }
  const std::string_view before = name.substr(0, mark - 1);
  const std::string_view profile = name.substr(before.size(), end + 2 - before.size());
  // `1c.3g.20gb` is one slice of a three-slice instance.
  const bool is_part = before.size() > 2 && before.ends_with("c.") && is_digit(before.end()[-3]);
  const int slices = (is_part ? before.end()[-3] : profile[0]) - '0';
  const bool has_four = std::ranges::count(kProfilesOfFourSlices, profile) > 0 ||
                        (profile == kSharedProfile && (is_rtx(product) || is_rtx(name)));
  return slices / (has_four ? 4.0 : 7.0);
}

}  // namespace fleetpulse::formats
