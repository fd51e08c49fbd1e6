#include "daemon/query/incidents.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <span>

#include "daemon/query/node_records.h"

namespace fleetpulse::query {
namespace {

using goodput::Bucket;
using goodput::to_gpu_hours;
using reliability::Cause;
using reliability::Symptom;
using reliability::SymptomGroup;

bool matches(const JobInterruption& stop, const IncidentFilter& filter) {
  return (!filter.job || *filter.job == stop.job) &&
         (!filter.node || *filter.node == stop.node()) &&
         (!filter.only_infrastructure || stop.interruption.infrastructure);
}

/// One cluster's interruptions, gathered into incidents.
class IncidentLog {
 public:
  IncidentLog(const pipeline::Snapshot& snapshot, const std::string& cluster, TimeRange range,
              const IncidentFilter& filter)
      : site_(*snapshot.site), cluster_(cluster), racks_(snapshot, cluster) {
    visit_interruptions(snapshot, cluster, range, [&](JobInterruption&& stop) {
      if (matches(stop, filter)) {
        const Waste waste = waste_of(stop, site_);
        const JobInterruption& kept = stops_.emplace_back(StoppedJob{std::move(stop), waste}).stop;
        const auto& fault = kept.interruption.fault;
        symptoms_.push_back({fault ? fault->time : kept.interruption.time, kept.interruption.cause,
                             kept.job, kept.node(), racks_.of(kept.node())});
      }
    });
  }

  /// All that ranking needs, which is far less than an Incident.
  struct Outline {
    SymptomGroup group;
    std::size_t first = 0;
    Time time;
    CauseCost cost;
  };

  std::vector<Outline> outlines() const {
    std::vector<Outline> found;
    for (SymptomGroup& group : reliability::group_symptoms(symptoms_)) {
      const std::size_t first = std::ranges::min(group.members, {}, [&](std::size_t member) {
        return std::pair{!stops_[member].stop.interruption.fault, symptoms_[member].time};
      });
      CauseCost cost{symptoms_[first].cause, 1, std::ssize(group.members)};
      for (const std::size_t member : group.members) {
        cost.waste += stops_[member].waste;
      }
      found.push_back({std::move(group), first, symptoms_[first].time, cost});
    }
    return found;
  }

  Incident describe(const Outline& outline) const {
    const goodput::Interruption& first = stops_[outline.first].stop.interruption;
    Incident incident{.cluster = cluster_,
                      .time = outline.time,
                      .cause = first.cause,
                      .fault = first.fault,
                      .scope = outline.group.scope,
                      .infrastructure = first.infrastructure,
                      .interruptions = outline.cost.interruptions,
                      .time_to_resume = Duration::zero(),
                      .waste = outline.cost.waste};
    if (incident.scope != reliability::Scope::kBurst) {
      incident.rack = symptoms_[outline.first].rack;
    }
    std::set<std::string> nodes;
    for (const std::size_t member : outline.group.members) {
      const JobInterruption& stop = stops_[member].stop;
      nodes.insert(stop.node());
      incident.time_to_resume = incident.time_to_resume && stop.time_to_resume
                                    ? std::max(incident.time_to_resume, stop.time_to_resume)
                                    : std::nullopt;
    }
    nodes.erase("");
    incident.nodes.assign(nodes.begin(), nodes.end());
    incident.jobs = costliest(outline.group.members);
    return incident;
  }

 private:
  std::vector<StoppedJob> costliest(std::vector<std::size_t> members) const {
    std::ranges::stable_sort(members, std::greater{},
                             [&](std::size_t member) { return stops_[member].waste.gpu_hours(); });
    members.resize(std::min(members.size(), Incident::kMaxJobs));
    std::vector<StoppedJob> jobs;
    for (const std::size_t member : members) {
      std::string& hardware = jobs.emplace_back(stops_[member]).stop.labels.hardware;
      hardware = site_.hardware.canonical(hardware);
    }
    return jobs;
  }

  const Site& site_;
  const std::string& cluster_;
  RackFinder racks_;
  std::deque<StoppedJob> stops_;  // The symptoms point into these.
  std::vector<Symptom> symptoms_;
};

void add(const CauseCost& more, CauseCost& sum) {
  sum.cause = more.cause;
  sum.incidents += more.incidents;
  sum.interruptions += more.interruptions;
  sum.waste += more.waste;
}

/// Costliest or newest first.
std::pair<double, Time> rank_of(const Waste& waste, Time time, IncidentOrder order) {
  return {order == IncidentOrder::kCost ? waste.gpu_hours() : 0, time};
}

}  // namespace

Waste& Waste::operator+=(const Waste& other) {
  recovery_gpu_hours += other.recovery_gpu_hours;
  lost_gpu_hours += other.lost_gpu_hours;
  degraded_gpu_hours += other.degraded_gpu_hours;
  startup_gpu_hours += other.startup_gpu_hours;
  estimated_gpu_hours += other.estimated_gpu_hours;
  unpriced_gpu_hours += other.unpriced_gpu_hours;
  if (other.money) {
    money = money.value_or(0) + *other.money;
  }
  return *this;
}

Waste waste_of(const JobInterruption& interruption, const Site& site) {
  Waste waste{.recovery_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kRecovery]),
              .lost_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kLost]),
              .degraded_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kDegraded]),
              .startup_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kStartup])};
  if (!interruption.is_costed) {
    const Duration assumed =
        site.rules.assumed_startup + site.rules.assumed_checkpoint_interval / 2;
    const Duration ran = interruption.interruption.time - interruption.attempt_start;
    waste.estimated_gpu_hours =
        interruption.gpus * to_hours(std::clamp(ran, Duration::zero(), assumed));
  }
  const HardwareSpec* const spec = site.hardware.find(interruption.labels.hardware);
  if (spec != nullptr && spec->cost_per_gpu_hour) {
    waste.money = waste.gpu_hours() * *spec->cost_per_gpu_hour;
  } else {
    waste.unpriced_gpu_hours = waste.gpu_hours();
  }
  return waste;
}

Incidents list_incidents(const pipeline::Snapshot& snapshot, const Selection& selection,
                         const IncidentFilter& filter) {
  Incidents found;
  std::map<Cause, CauseCost> by_cause;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const IncidentLog log{snapshot, cluster, selection.range, filter};
    std::vector outlines = log.outlines();
    std::erase_if(outlines, [&](const IncidentLog::Outline& each) {
      return filter.cause && *filter.cause != each.cost.cause;
    });
    std::vector<const IncidentLog::Outline*> ranked;
    for (const IncidentLog::Outline& outline : outlines) {
      add(outline.cost, found.total);
      add(outline.cost, by_cause[outline.cost.cause]);
      ranked.push_back(&outline);
    }
    keep_greatest(ranked, selection.limit, [&](const IncidentLog::Outline* each) {
      return rank_of(each->cost.waste, each->time, filter.order);
    });
    for (const IncidentLog::Outline* outline : ranked) {
      found.incidents.push_back(log.describe(*outline));
    }
  }
  keep_greatest(found.incidents, selection.limit,
                [&](const Incident& each) { return rank_of(each.waste, each.time, filter.order); });
  for (const auto& [cause, cost] : by_cause) {
    found.by_cause.push_back(cost);
  }
  std::ranges::stable_sort(found.by_cause, std::greater{},
                           [](const CauseCost& each) { return each.waste.gpu_hours(); });
  return found;
}

}  // namespace fleetpulse::query
