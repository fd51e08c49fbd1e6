#pragma once

#include <set>
#include <string>
#include <vector>

#include "connectors/collectors/settings.h"

namespace fleetpulse::config {

class Section;

/// What a `[[collect]]` table with only a `type` gives.
collectors::Settings default_collector(CollectorType type);

/// Applies those of `options` that say what the collector fetches and how, such as `interval_s`.
/// Returns every such key of its type. Throws ConfigError.
std::set<std::string> set_fetching_keys(const formats::SettingList& options,
                                        collectors::Settings& settings);

std::vector<collectors::Settings> read_collect_tables(Section& top);

}  // namespace fleetpulse::config
