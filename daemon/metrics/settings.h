#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/time.h"

namespace fleetpulse::metrics {

/// What a scrape says about the settings in force.
struct SettingsHealth {
  bool last_reload_succeeded = true;  ///< Starting counts as one.
  Time loaded_at;
  std::size_t changes_awaiting_restart = 0;
  std::optional<Time> certificate_expiry;
};

/// In Prometheus's text format, to follow the rest of a scrape.
std::string scrape_settings(const SettingsHealth& health);

}  // namespace fleetpulse::metrics
