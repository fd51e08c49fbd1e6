#include "daemon/metrics/scrape.h"

#include <prometheus/text_serializer.h>

#include "answers/input/metrics.h"
#include "answers/metrics/families.h"
#include "answers/metrics/fleet.h"
#include "answers/prediction/metrics.h"
#include "daemon/metrics/collectors.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kLag{"consumer_lag_messages", "Messages in Kafka that are not read yet."};
constexpr Metric kConnected{"kafka_connected", "1 while a broker answers."};
constexpr Metric kLost{"kafka_messages_lost_total",
                       "Messages that expired unread, or were corrupt."};
constexpr Metric kRewound{"kafka_partitions_rewound_total",
                          "Partitions found recreated or truncated, and read again."};
constexpr Metric kBuild{"build_info", "Always 1; the label gives the version."};
constexpr Metric kReady{"ready", "1 while /readyz answers 200."};
constexpr Metric kAsOf{"as_of_timestamp_seconds", "The time that the figures take as now."};
constexpr Metric kLastCommit{"last_commit_timestamp_seconds",
                             "When the store last held everything that had been read."};
constexpr Metric kReloaded{"config_last_reload_successful",
                           "0 if the last reload failed, and older settings are in force."};
constexpr Metric kLoadedAt{"config_last_reload_success_timestamp_seconds",
                           "When the settings in force were read."};
constexpr Metric kAwaitingRestart{"config_changes_awaiting_restart",
                                  "Changed settings that a reload could not apply."};
constexpr Metric kCertificateExpiry{"tls_certificate_expiry_timestamp_seconds",
                                    "When the certificate that is served expires."};

void add_kafka(const kafka::ConsumerStatus& status, Families& families) {
  families.add(kConnected, {}, status.connected);
  families.add(kLost, {}, status.messages_lost);
  families.add(kRewound, {}, status.partitions_rewound);
  for (const auto& [topic, messages] : status.lag_messages) {
    families.add(kLag, Labels{}.with("topic", topic), messages);
  }
}

void add_settings(const SettingsHealth& settings, Families& families) {
  families.add(kReloaded, {}, settings.last_reload_succeeded);
  families.add_time(kLoadedAt, {}, settings.loaded_at);
  families.add(kAwaitingRestart, {}, settings.changes_awaiting_restart);
  families.add_time(kCertificateExpiry, {}, settings.certificate_expiry);
}

}  // namespace

// Figures can be revised downward and series come and go, so no Prometheus registry keeps them:
// each scrape is collected afresh from one snapshot.
std::string scrape(const state::Snapshot& snapshot, const Health& health) {
  Families families;
  add_fleet(snapshot, families);
  add_input(snapshot.counters, families);
  add_predictions(health.model, families);
  if (health.kafka) {
    add_kafka(*health.kafka, families);
  }
  if (health.settings) {
    add_settings(*health.settings, families);
  }
  if (health.notices) {
    add_notices(*health.notices, families);
  }
  add_collectors(health.collectors, families);
  families.add(kBuild, Labels{}.with("version", health.version), 1);
  families.add(kReady, {}, health.ready);
  families.add_time(kLastCommit, {}, health.last_commit);
  if (snapshot.now != Time{}) {
    families.add_time(kAsOf, {}, snapshot.now);
  }
  const prometheus::TextSerializer text;
  return static_cast<const prometheus::Serializer&>(text).Serialize(std::move(families).take());
}

}  // namespace fleetpulse::metrics
