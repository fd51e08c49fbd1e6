#pragma once

#include <string>
#include <vector>

#include "connectors/kafka/settings.h"

namespace fleetpulse::kafka {

/// Holds the properties against the linked librdkafka, without connecting. Throws
/// `std::runtime_error` if it cannot do what they ask, and returns a sentence on each thing that
/// will fail with some brokers, or have no effect. No secret is shown.
std::vector<std::string> check_support(const Settings& settings);

}  // namespace fleetpulse::kafka
