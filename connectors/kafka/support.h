#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/settings.h"

namespace fleetpulse::kafka {

inline constexpr std::size_t kMaxTopicNameLength = 249;

bool is_topic_name(std::string_view name);

/// Checks the properties against the linked librdkafka, without connecting. Throws
/// `std::runtime_error` if it cannot do what they ask. Returns a warning for each property that
/// will fail with some brokers, or have no effect. No secret is shown.
std::vector<std::string> check_support(const Settings& settings);

}  // namespace fleetpulse::kafka
