#include "daemon/metrics/settings.h"

#include <prometheus/text_serializer.h>

#include "answers/metrics/families.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kReloaded{"config_last_reload_successful",
                           "0 if the last reload failed, and older settings are in force."};
constexpr Metric kLoadedAt{"config_last_reload_success_timestamp_seconds",
                           "When the settings in force were read."};
constexpr Metric kAwaitingRestart{"config_changes_awaiting_restart",
                                  "Changed settings that a reload could not apply."};
constexpr Metric kCertificateExpiry{"tls_certificate_expiry_timestamp_seconds",
                                    "When the certificate that is served expires."};

}  // namespace

std::string scrape_settings(const SettingsHealth& health) {
  Families families;
  families.add(kReloaded, {}, health.last_reload_succeeded);
  families.add_time(kLoadedAt, {}, health.loaded_at);
  families.add(kAwaitingRestart, {}, health.changes_awaiting_restart);
  families.add_time(kCertificateExpiry, {}, health.certificate_expiry);
  const prometheus::TextSerializer text;
  return static_cast<const prometheus::Serializer&>(text).Serialize(std::move(families).take());
}

}  // namespace fleetpulse::metrics
