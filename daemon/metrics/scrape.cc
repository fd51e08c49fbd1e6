#include "daemon/metrics/scrape.h"

#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include "answers/metrics/families.h"
#include "answers/metrics/fleet.h"
#include "answers/metrics/subjects.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kEvents{"events_total", "Events accepted, duplicates included."};
constexpr Metric kRejected{"events_rejected_total", "Input that could not be used."};
constexpr Metric kSkipped{"input_skipped_total", "Sound records that yield no event."};
constexpr Metric kWarnings{"input_warnings_total", "Inputs that were used, but need a look."};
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

void add_input(const state::InputCounters& counters, Families& families) {
  for (std::size_t index = 0; index < kEventTypes.size(); ++index) {
    families.add(kEvents, Labels{}.with("type", kEventTypes[index]), counters.events[index]);
  }
  for (const RejectReason reason : all_values<RejectReason>()) {
    families.add(kRejected, Labels{}.with("reason", name_of(reason)), counters.rejected[reason]);
  }
  for (const SkipReason reason : all_values<SkipReason>()) {
    families.add(kSkipped, Labels{}.with("reason", name_of(reason)), counters.skipped[reason]);
  }
  for (const WarningKind kind : all_values<WarningKind>()) {
    families.add(kWarnings, Labels{}.with("kind", name_of(kind)), counters.warnings[kind]);
  }
}

void add_kafka(const kafka::ConsumerStatus& status, Families& families) {
  families.add(kConnected, {}, status.connected);
  families.add(kLost, {}, status.messages_lost);
  families.add(kRewound, {}, status.partitions_rewound);
  for (const auto& [topic, messages] : status.lag_messages) {
    families.add(kLag, Labels{}.with("topic", topic), messages);
  }
}

/// Figures can be revised downward and series come and go, so nothing is kept in a registry: each
/// scrape is collected afresh from one snapshot.
class Collector : public prometheus::Collectable {
 public:
  Collector(const state::Snapshot& snapshot, const Health& health)
      : snapshot_(snapshot), health_(health) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Families families;
    add_fleet(snapshot_, families);
    add_input(snapshot_.counters, families);
    add_predictions(health_, families);
    if (health_.kafka) {
      add_kafka(*health_.kafka, families);
    }
    families.add(kBuild, Labels{}.with("version", health_.version), 1);
    families.add(kReady, {}, health_.ready);
    families.add_time(kLastCommit, {}, health_.last_commit);
    if (snapshot_.now != Time{}) {
      families.add_time(kAsOf, {}, snapshot_.now);
    }
    return std::move(families).take();
  }

 private:
  const state::Snapshot& snapshot_;
  const Health& health_;
};

}  // namespace

std::string scrape(const state::Snapshot& snapshot, const Health& health) {
  const prometheus::TextSerializer text;
  return static_cast<const prometheus::Serializer&>(text).Serialize(
      Collector(snapshot, health).Collect());
}

}  // namespace fleetpulse::metrics
