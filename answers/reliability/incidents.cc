#include "answers/reliability/incidents.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <set>

#include "answers/reliability/interruption_digest.h"
#include "answers/reliability/node_records.h"
#include "models/notices/id.h"

namespace fleetpulse::answers {
namespace {

using goodput::Bucket;
using goodput::to_gpu_hours;
using reliability::Cause;
using reliability::CauseCost;
using reliability::Symptom;
using reliability::SymptomGroup;

/// One cluster's interruptions, gathered into incidents.
class IncidentLog {
 public:
  IncidentLog(const state::Snapshot& snapshot, const std::string& cluster,
              const Selection& selection, const IncidentFilter& filter)
      : site_(*snapshot.site),
        cluster_(cluster),
        racks_(snapshot, cluster),
        digests_(digest_interruptions(snapshot, cluster, selection, filter)) {
    for (const auto& digest : digests_) {
      for (const StoppedJob& stopped : digest->kept) {
        stops_.push_back(&stopped);
        symptoms_.push_back(symptom_of(stopped.stop));
      }
    }
    // Finding a rack takes a search of the store, so it is done only where it can matter.
    const std::set<std::string_view> nodes = reliability::nodes_failing_together(symptoms_);
    for (Symptom& symptom : symptoms_) {
      if (nodes.contains(symptom.node)) {
        symptom.rack = racks_.of(std::string{symptom.node});
      }
    }
  }

  /// The totals of the incidents that the digests only summed, which `outlines` leaves out.
  std::vector<CauseCost> summed() const {
    std::vector<CauseCost> sums;
    for (const auto& digest : digests_) {
      std::ranges::copy(digest->summed | std::views::values, std::back_inserter(sums));
    }
    return sums;
  }

  /// The part of an incident that ranking needs. Only listed outlines are expanded to an Incident.
  struct Outline {
    SymptomGroup group;
    std::size_t first = 0;  ///< The member with the earliest fault, else the earliest member.
    Time time;
    CauseCost cost;
  };

  std::vector<Outline> outlines() const {
    std::vector<Outline> found;
    for (SymptomGroup& group : reliability::group_symptoms(symptoms_)) {
      const std::size_t first = std::ranges::min(group.members, {}, [&](std::size_t member) {
        return std::pair{!stops_[member]->stop.interruption.fault, symptoms_[member].time};
      });
      CauseCost cost{symptoms_[first].cause, 1, std::ssize(group.members)};
      for (const std::size_t member : group.members) {
        cost.waste += stops_[member]->waste;
      }
      found.push_back({std::move(group), first, symptoms_[first].time, cost});
    }
    return found;
  }

  /// The id of the incident of each interruption, by its job and time.
  std::map<std::pair<std::string_view, Time>, std::string> ids() const {
    std::map<std::pair<std::string_view, Time>, std::string> found;
    for (const SymptomGroup& group : reliability::group_symptoms(symptoms_)) {
      for (const std::size_t member : group.members) {
        const JobInterruption& stop = stops_[member]->stop;
        found[{stop.job, stop.interruption.time}] = id_of(group);
      }
    }
    return found;
  }

  Incident expand(const Outline& outline) {
    const goodput::Interruption& first = stops_[outline.first]->stop.interruption;
    Incident incident{.id = id_of(outline.group),
                      .cluster = cluster_,
                      .time = outline.time,
                      .cause = first.cause,
                      .fault = first.fault,
                      .failure = first.failure,
                      .scope = outline.group.scope,
                      .infrastructure = first.infrastructure,
                      .interruptions = outline.cost.interruptions,
                      .time_to_resume = Duration::zero(),
                      .waste = outline.cost.waste};
    if (incident.scope != reliability::Scope::kBurst) {
      incident.rack = racks_.of(stops_[outline.first]->stop.node());
    }
    std::set<std::string> nodes;
    for (const std::size_t member : outline.group.members) {
      const JobInterruption& stop = stops_[member]->stop;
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
  /// Members are in the store's order: by time, then by job.
  std::string id_of(const SymptomGroup& group) const {
    const JobInterruption& earliest = stops_[group.members.front()]->stop;
    return notices::incident_id(cluster_, earliest.job, earliest.interruption.time);
  }

  std::vector<StoppedJob> costliest(std::vector<std::size_t> members) const {
    keep_greatest(members, Incident::kMaxJobs,
                  [&](std::size_t member) { return stops_[member]->waste.gpu_hours(); });
    std::vector<StoppedJob> jobs;
    for (const std::size_t member : members) {
      std::string& hardware = jobs.emplace_back(*stops_[member]).stop.labels.hardware;
      hardware = site_.hardware.canonical(hardware);
    }
    return jobs;
  }

  const Site& site_;
  const std::string& cluster_;
  RackFinder racks_;
  // `stops_` and `symptoms_` point into the digests.
  std::vector<std::shared_ptr<const InterruptionDigest>> digests_;
  std::vector<const StoppedJob*> stops_;
  std::vector<Symptom> symptoms_;
};

/// A filter by job or node shows part of an incident, which still has the id of the whole.
void give_ids_of_wholes(const state::Snapshot& snapshot, const std::string& cluster,
                        std::span<Incident> parts) {
  if (parts.empty()) {
    return;
  }
  const auto [first, last] = std::ranges::minmax(parts | std::views::transform(&Incident::time));
  const IncidentLog whole{snapshot, cluster, {cluster, {first - kDay, last + kDay}, 0}, {}};
  const std::map ids = whole.ids();
  for (Incident& part : parts) {
    const JobInterruption& stop = part.jobs.front().stop;
    if (const auto found = ids.find({stop.job, stop.interruption.time}); found != ids.end()) {
      part.id = found->second;
    }
  }
}

}  // namespace

reliability::Waste waste_of(const JobInterruption& interruption, const Site& site,
                            std::string_view cluster) {
  reliability::Waste waste{.recovery_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kRecovery]),
                           .lost_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kLost]),
                           .degraded_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kDegraded]),
                           .startup_gpu_hours = to_gpu_hours(interruption.cost[Bucket::kStartup])};
  if (!interruption.is_costed) {
    waste.estimated_gpu_hours = reliability::assumed_loss_gpu_hours(
        interruption.gpus, interruption.interruption.time - interruption.attempt_start, site.rules);
  }
  waste.price(site, cluster, interruption.labels.hardware, interruption.interruption.time);
  return waste;
}

Incidents list_incidents(const state::Snapshot& snapshot, const Selection& selection,
                         const IncidentFilter& filter) {
  Incidents found;
  std::map<Cause, CauseCost> by_cause;
  const auto count = [&](const CauseCost& cost) {
    found.total += cost;
    by_cause[cost.cause] += cost;
  };
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    IncidentLog log{snapshot, cluster, selection, filter};
    std::ranges::for_each(log.summed(), count);
    std::vector outlines = log.outlines();
    std::erase_if(outlines, [&](const IncidentLog::Outline& each) {
      return filter.cause && *filter.cause != each.cost.cause;
    });
    std::ranges::for_each(outlines, count, &IncidentLog::Outline::cost);
    keep_greatest(outlines, selection.limit, [&](const IncidentLog::Outline& each) {
      return rank_of(each.cost.waste, each.time, filter.order);
    });
    for (const IncidentLog::Outline& outline : outlines) {
      found.incidents.push_back(log.expand(outline));
    }
    if (filter.job || filter.node) {
      give_ids_of_wholes(snapshot, cluster, std::span(found.incidents).last(outlines.size()));
    }
  }
  keep_greatest(found.incidents, selection.limit,
                [&](const Incident& each) { return rank_of(each.waste, each.time, filter.order); });
  std::ranges::copy(by_cause | std::views::values, std::back_inserter(found.by_cause));
  std::ranges::stable_sort(found.by_cause, std::greater{},
                           [](const CauseCost& each) { return each.waste.gpu_hours(); });
  return found;
}

}  // namespace fleetpulse::answers
