#pragma once

#include <optional>
#include <string_view>

namespace fleetpulse::formats {

/// The part of a GPU's compute that one MIG instance has, from a name that holds its profile, such
/// as `nvidia.com/mig-1g.10gb` or `a100_3g.20gb`. Nothing for any other name. The GPU's
/// `product` settles a profile that GPUs of different sizes share.
std::optional<double> mig_fraction(std::string_view name, std::string_view product = {});

}  // namespace fleetpulse::formats
