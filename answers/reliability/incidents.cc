#include "answers/reliability/incidents.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>

#include "answers/reliability/interruption_digest.h"
#include "answers/reliability/node_records.h"

namespace fleetpulse::answers {
namespace {

using goodput::Bucket;
using goodput::to_gpu_hours;
using reliability::Cause;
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
    find_racks();
  }

  /// Of the incidents that have no outline.
  std::vector<CauseCost> summed() const {
    std::vector<CauseCost> sums;
    for (const auto& digest : digests_) {
      std::ranges::copy(digest->summed | std::views::values, std::back_inserter(sums));
    }
    return sums;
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

  Incident describe(const Outline& outline) {
    const goodput::Interruption& first = stops_[outline.first]->stop.interruption;
    Incident incident{.cluster = cluster_,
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
  /// Finding a rack takes a search of the store, and matters only if another node failed nearby.
  void find_racks() {
    std::vector<const Symptom*> of_nodes;
    for (const Symptom& symptom : symptoms_) {
      if (!symptom.node.empty()) {
        of_nodes.push_back(&symptom);
      }
    }
    std::ranges::sort(of_nodes, {}, &Symptom::time);
    std::set<std::string_view> in_company;
    for (std::size_t last = 0; last < of_nodes.size();) {
      const std::size_t first = last++;
      bool has_others = false;
      for (; last < of_nodes.size() &&
             of_nodes[last]->time - of_nodes[last - 1]->time <= reliability::kRackGap;
           ++last) {
        has_others |= of_nodes[last]->node != of_nodes[first]->node;
      }
      for (std::size_t index = first; has_others && index < last; ++index) {
        in_company.insert(of_nodes[index]->node);
      }
    }
    for (Symptom& symptom : symptoms_) {
      if (!symptom.node.empty() && in_company.contains(symptom.node)) {
        symptom.rack = racks_.of(std::string{symptom.node});
      }
    }
  }

  std::vector<StoppedJob> costliest(std::vector<std::size_t> members) const {
    std::ranges::stable_sort(members, std::greater{},
                             [&](std::size_t member) { return stops_[member]->waste.gpu_hours(); });
    members.resize(std::min(members.size(), Incident::kMaxJobs));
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
  // The stops and symptoms point into these.
  std::vector<std::shared_ptr<const InterruptionDigest>> digests_;
  std::vector<const StoppedJob*> stops_;
  std::vector<Symptom> symptoms_;
};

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

CauseCost& CauseCost::operator+=(const CauseCost& other) {
  cause = other.cause;
  incidents += other.incidents;
  interruptions += other.interruptions;
  waste += other.waste;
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
    std::vector<const IncidentLog::Outline*> ranked;
    for (const IncidentLog::Outline& outline : outlines) {
      count(outline.cost);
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

}  // namespace fleetpulse::answers
