#include "answers/notices/metrics.h"

#include "answers/metrics/families.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kOpenNotices{"notices_open", "Notices that are not resolved."};
constexpr Metric kLastCheck{"notices_last_check_timestamp_seconds",
                            "When the fleet was last searched for trouble."};
constexpr Metric kCheckCpu{"notices_check_cpu_seconds_total", "The CPU time of those searches."};
constexpr Metric kNoticesSaved{"notices_saved", "0 while notices cannot be written to disk."};
constexpr Metric kReceiverUp{"notify_up", "0 if the last request to the receiver failed."};
constexpr Metric kAttempts{"notify_attempts_total", "Requests to the receiver."};
constexpr Metric kFailures{"notify_failures_total", "Requests to the receiver that failed."};
constexpr Metric kDeliveredNotices{"notify_delivered_total",
                                   "New and changed notices that the receiver took."};
constexpr Metric kDropped{"notify_dropped_total",
                          "Notices that the receiver kept refusing, or that waited too long."};
constexpr Metric kPending{"notify_pending_notices", "Notices that wait for the receiver."};

}  // namespace

void add_notices(const NoticeHealth& health, Families& families) {
  for (const notices::Kind kind : all_values<notices::Kind>()) {
    families.add(kOpenNotices, Labels{}.with("kind", name_of(kind)), health.open[kind]);
  }
  families.add_time(kLastCheck, {}, health.last_check);
  families.add(kCheckCpu, {}, health.check_cpu_s);
  families.add(kNoticesSaved, {}, health.is_saved);
  for (const auto& [name, receiver] : health.receivers) {
    const Labels labels = Labels{}.with("receiver", name);
    families.add(kReceiverUp, labels, receiver.is_up);
    families.add(kAttempts, labels, receiver.attempts);
    families.add(kFailures, labels, receiver.failures);
    families.add(kDeliveredNotices, labels, receiver.delivered);
    families.add(kDropped, labels, receiver.dropped);
    families.add(kPending, labels, receiver.pending);
  }
}

}  // namespace fleetpulse::metrics
