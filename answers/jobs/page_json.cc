#include "answers/jobs/page.h"
#include "answers/json_values.h"

namespace fleetpulse::answers {
namespace {

Json cluster_of(const ClusterSummary& summary) {
  return {{"cluster", summary.cluster},
          {"first_event", format_time(summary.first_event)},
          {"last_event", format_time(summary.last_event)},
          {"mtbi_target_gpu_hours", summary.mtbi_target_gpu_hours}};
}

Json period_of(const std::pair<const Time, goodput::Totals>& period) {
  Json ledger;
  add_ledger(period.second, ledger);
  return {{"from", format_time(period.first)}, {"gpu_hours", std::move(ledger["gpu_hours"])}};
}

Json checkpoint_of(const Checkpoint& checkpoint) {
  return {{"time", format_time(checkpoint.time)}, {"step", checkpoint.step}};
}

}  // namespace

std::string clusters_json(Time now, std::span<const ClusterSummary> clusters) {
  return to_line({{"as_of", clusters.empty() ? Json() : Json(format_time(now))},
                  {"clusters", array_of(clusters, cluster_of)}});
}

std::string timeline_json(const JobTimeline& timeline) {
  const auto if_it_ran = [&](const Json& value) { return timeline.range.empty() ? Json() : value; };
  return to_line({{"from", if_it_ran(format_time(timeline.range.from))},
                  {"to", if_it_ran(format_time(timeline.range.to))},
                  {"period_s", if_it_ran(to_seconds(timeline.period))},
                  {"periods", array_of(timeline.periods, period_of)},
                  {"checkpoint_count", timeline.checkpoint_count},
                  {"checkpoints", array_of(timeline.checkpoints, checkpoint_of)}});
}

}  // namespace fleetpulse::answers
