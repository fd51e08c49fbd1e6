#include "answers/input/metrics.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kEvents{"events_total", "Events accepted, duplicates included."};
constexpr Metric kRejected{"events_rejected_total", "Input that could not be used."};
constexpr Metric kSkipped{"input_skipped_total", "Sound records that yield no event."};
constexpr Metric kWarnings{"input_warnings_total", "Inputs that were used, but need a look."};

}  // namespace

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

}  // namespace fleetpulse::metrics
