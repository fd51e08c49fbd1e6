#include "answers/goodput/descriptions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>

#include "answers/activity/descriptions.h"
#include "answers/parameters.h"
#include "answers/power/descriptions.h"
#include "answers/reliability/descriptions.h"
#include "answers/share/descriptions.h"
#include "models/reliability/goodput_forecast.h"
#include "models/reliability/mtbi.h"

namespace fleetpulse::answers {
namespace {

using goodput::to_gpu_hours;
using goodput::Totals;

/// The order of the CSV columns.
enum ColumnGroup : std::uint8_t {
  kClusterColumn,
  kHeadlines,
  kGpuHours,
  kScopeAll,
  kScopeInfrastructure,
  kDetails
};

void describe_interruption_counts(json::Object& out, const Totals& totals) {
  out.name("Interruptions");
  out.column({kScopeAll, "interruptions_{}"}).field("all", totals.interruptions());
  out.column({kScopeInfrastructure, "interruptions_{}"})
      .field("infrastructure", totals.infrastructure_interruptions,
             "Those that a fault is to blame for, or that ended as `node_fail`");
  out.column({kDetails, "interruptions_{}"})
      .field("local", totals.local_interruptions, "Those that a job recovered from in place");
  out.column({kDetails, "planned_stops"})
      .field("planned", totals.planned_stops, "Preemptions and maintenance; not in `all`");
  out.column({kDetails, "cause_{}"})
      .field("by_cause", json::nonzero(totals.interruptions_by_cause));
}

void describe_interruption_rates(json::Object& out, const Totals& totals) {
  struct Scope {
    std::string_view name;
    ColumnGroup columns;
    std::int64_t interruptions;
  };
  const std::array scopes{
      Scope{"all", kScopeAll, totals.interruptions()},
      Scope{"infrastructure", kScopeInfrastructure, totals.infrastructure_interruptions}};
  const double gpu_hours = to_gpu_hours(totals.allocated);
  out.object("mtbi_gpu_hours", [&](json::Object& mtbi) {
    for (const auto& [name, columns, interruptions] : scopes) {
      mtbi.column({columns, fmt::format("mtbi_{}_gpu_hours", name), "value"})
          .column({columns, fmt::format("mtbi_{}_low_gpu_hours", name), "low"})
          .column({columns, fmt::format("mtbi_{}_high_gpu_hours", name), "high"})
          .field(name, reliability::mtbi(gpu_hours, interruptions), describe_mtbi);
    }
  });
  out.object("interruptions_per_8k_gpu_day", [&](json::Object& rates) {
    for (const Scope& scope : scopes) {
      rates.field(scope.name,
                  reliability::interruptions_per_8k_gpu_day(gpu_hours, scope.interruptions));
    }
  });
}

void describe_fault_summary(json::Object& out, const reliability::FaultSummary& faults) {
  out.name("Faults");
  out.column({kDetails, "faults"}).field("count", faults.count());
  out.field("by_category", json::nonzero(faults.by_category));
  out.column({kDetails})
      .field("repairs", faults.repairs, "Faults that stopped keeping their node down in the range");
  out.column({kDetails})
      .field("mttr_hours", faults.mttr_hours(), "The mean time that those kept it down");
  out.column({kDetails}).field("nodes_down", faults.nodes_down, "At the end of the range");
}

void describe_feed_outage(json::Object& out, const FeedOutage& outage) {
  out.field("cluster", outage.cluster);
  out.field("from", outage.range.from);
  out.field("to", json::known_if(outage.range.to != kDistantFuture, outage.range.to));
}

/// The groups that a source gives, as a range that is read once.
struct LaterGroups {
  struct Iterator {
    using difference_type = std::ptrdiff_t;
    using value_type = Group;

    const Group& operator*() const { return *group; }
    Iterator& operator++() {
      group = (*source)();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !group; }

    const GroupSource* source;
    std::optional<Group> group;
  };

  Iterator begin() const { return {&source, source()}; }
  static std::default_sentinel_t end() { return {}; }

  const GroupSource& source;
};

using NamedMixRow = std::pair<std::string, goodput::MixRow>;

void describe_mix_row(json::Object& out, const NamedMixRow& named) {
  const auto& [key, row] = named;
  out.name("MixRow");
  out.field("key", key, "An end state, `running`, `never_started`, or a range of GPU counts");
  out.field("attempts", row.attempts);
  out.field("allocated_gpu_hours", to_gpu_hours(row.allocated));
  out.field("waits", row.waits_s, describe_waits);
}

void describe_job_mix(json::Object& out, const goodput::JobMix& mix) {
  std::vector<NamedMixRow> rows{mix.by_state.begin(), mix.by_state.end()};
  std::ranges::stable_sort(rows, std::greater{},
                           [](const NamedMixRow& row) { return row.second.allocated; });
  out.field("by_state", rows, describe_mix_row);
  rows.clear();
  for (const auto& [band, row] : mix.by_size) {
    rows.emplace_back(reliability::size_band_name(band), row);
  }
  out.field("by_size", rows, describe_mix_row);
}

}  // namespace

void describe_gpu_hours(json::Object& out, const Totals& totals) {
  constexpr json::Column kColumn{kGpuHours, "{}_gpu_hours"};
  out.name("GpuHours");
  out.column(kColumn).field("allocated", to_gpu_hours(totals.allocated),
                            "The sum of all the others but `queued`");
  for (const goodput::Bucket bucket : all_values<goodput::Bucket>()) {
    out.column(kColumn).field(name_of(bucket), to_gpu_hours(totals.buckets[bucket]));
  }
  out.column(kColumn).field("queued", to_gpu_hours(totals.queued), "Jobs' GPUs times their waits");
}

void describe_ledger(json::Object& out, const Totals& totals) {
  out.field("gpu_hours", totals, describe_gpu_hours, "By the buckets that measures.md defines");
  out.column({kHeadlines})
      .field("goodput", totals.goodput(),
             "The productive share of the GPU time that reported progress");
  out.column({kHeadlines})
      .field("goodput_coverage", totals.coverage(), "The share of GPU time that reported progress");
  out.column({kHeadlines})
      .field("goodput_estimated", totals.estimated_goodput(),
             "Of all GPU time, with assumptions for the rest unless samples show it idle or hung");
  out.field("interruptions", totals, describe_interruption_counts);
}

void describe_figures(json::Object& out, const Figures& figures, std::optional<Time> as_of) {
  out.column({kHeadlines, "{}", "from"}).column({kHeadlines, "{}", "to"});
  describe_dateline(out, {as_of, figures.range});
  out.column({kHeadlines})
      .field("attempts", figures.totals.attempts, "Those that started in the range");
  out.field("attempts_without_gpus", figures.totals.attempts_without_gpus,
            "These are in no other figure");
  describe_ledger(out, figures.totals);
  describe_interruption_rates(out, figures.totals);
  out.field("faults", figures.faults, describe_fault_summary,
            "Null for a job, a run or a label, and past `history_days`");
  out.column({kDetails, "{}", "limit_watts"})
      .column({kDetails, "{}", "load_watts"})
      .column({kDetails, "{}", "stranded_watts"})
      .field("power", figures.power, [](json::Object& each, const ClusterPower& power) {
        each.name("ClusterPower");
        describe_cluster_power(each, power);
      });
  describe_usage(out, figures.usage, figures.totals.allocated);
  describe_spare_usage(out, figures.spare);
}

void describe_group(json::Object& out, const Group& group, std::optional<Time> as_of,
                    std::string_view by) {
  out.name("Group");
  out.column({kHeadlines, by}).field("key", group.key, "Null for attempts without the label");
  if (by == "job" || by == "run") {
    out.column({kClusterColumn});
  }
  out.field_if_present("cluster", group.cluster, "Of a job or a run");
  describe_figures(out, group.figures, as_of);
  if (by == "state" || by == "size") {
    out.column({kDetails, "waits", "jobs"});
    for (const char* const key : {"mean_s", "p50_s", "p90_s", "max_s"}) {
      out.column({kDetails, "wait_{}", key});
    }
  }
  out.field_if_present("waits", group.waits_s, describe_waits);
}

void describe_report(json::Object& out, const Report& report) {
  out.name("Report");
  describe_figures(out, report.figures, report.as_of);
  out.field("incidents", report.incidents, describe_incidents,
            "With the five costliest. Null if the range reaches past `history_days`");
  out.field("clusters_without_fault_feed", report.clusters_without_fault_feed,
            "There, only `node_fail` counts as infrastructure");
  out.field("feed_outages", report.feed_outages, describe_feed_outage,
            "When a cluster's feed had stopped. `to` is null while it still has");
  out.field("notes", report.notes, "Sentences for people");
  out.field_if_present("job_mix", report.job_mix, describe_job_mix);
  out.fields_if_present(report.by, [&](json::Object& grouped, GroupBy by) {
    grouped.field("by", by);
    const auto describe = [&](json::Object& each, const Group& group) {
      describe_group(each, group, report.as_of, name_of(by));
    };
    if (report.later_groups) {
      grouped.field("groups", LaterGroups{report.later_groups}, describe);
    } else {
      grouped.field("groups", report.groups, describe);
    }
    describe_next(grouped, report.next);
  });
}

}  // namespace fleetpulse::answers
