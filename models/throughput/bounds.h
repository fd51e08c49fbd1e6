#pragma once

#include "models/runtime/distribution.h"
#include "models/throughput/setup.h"

namespace fleetpulse::throughput {

/// Keeps the throughput of a model that has never run within what its hardware can do: no faster
/// than peak arithmetic allows, and no slower than a small part of the roofline. `log_rates` are
/// the quantiles of a normal distribution. Where that is wider than the bounds, the result is of
/// its part within them.
runtime::Quantiles within_roofline(const runtime::Quantiles& log_rates, const Setup& setup);

}  // namespace fleetpulse::throughput
