#include "daemon/metrics/collectors.h"

#include <prometheus/text_serializer.h>

#include <utility>

#include "answers/metrics/families.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kCollectorUp{"collector_up", "1 if the collector's last round succeeded."};
constexpr Metric kCollectorRounds{"collector_rounds_total", "Times that it read its source."};
constexpr Metric kCollectorFailures{"collector_failures_total", "Rounds that failed."};
constexpr Metric kCollectorEvents{"collector_events_total", "Events that it delivered."};
constexpr Metric kCollectorRejected{"collector_rejected_total", "Records that were rejected."};
constexpr Metric kCollectorSuccess{"collector_last_success_timestamp_seconds",
                                   "When a round last succeeded."};
constexpr Metric kCollectedUntil{"collector_collected_until_timestamp_seconds",
                                 "The time up to which the source has been read."};
constexpr Metric kBackfilled{"collector_backfill_ratio",
                             "How much of the history has been read, until all of it is."};

}  // namespace

void add_collectors(std::span<const CollectorStatus> collectors, Families& families) {
  for (const CollectorStatus& each : collectors) {
    const Labels labels = Labels{}.with("collector", each.name).with("type", name_of(each.type));
    families.add(kCollectorUp, labels, each.is_up());
    families.add(kCollectorRounds, labels, each.rounds);
    families.add(kCollectorFailures, labels, each.failures);
    families.add(kCollectorEvents, labels, each.events);
    families.add(kCollectorRejected, labels, each.rejected);
    families.add_time(kCollectorSuccess, labels, each.last_success);
    families.add_time(kCollectedUntil, labels, each.collected_until);
    families.add(kBackfilled, labels, each.backfill_ratio);
  }
}

std::string scrape_collectors(std::span<const CollectorStatus> collectors) {
  Families families;
  add_collectors(collectors, families);
  const prometheus::TextSerializer text;
  return static_cast<const prometheus::Serializer&>(text).Serialize(std::move(families).take());
}

}  // namespace fleetpulse::metrics
