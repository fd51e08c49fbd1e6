#include "daemon/cli/simulated_fleet.h"

namespace fleetpulse::cli {

Duration simulated_span(const Arguments& arguments, double default_days) {
  const double days = arguments.days.value_or(default_days);
  if (const bool is_in_range = days > 0 && days <= 3660; !is_in_range) {
    throw UsageError("--days must be above 0 and at most 3660");
  }
  return from_seconds(days * to_seconds(kDay));
}

simulator::Simulator simulated_fleet(const Arguments& arguments, simulator::Options defaults) {
  defaults.gpus = arguments.gpus.value_or(defaults.gpus);
  defaults.seed = arguments.seed;
  try {
    return simulator::Simulator(defaults);
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

}  // namespace fleetpulse::cli
