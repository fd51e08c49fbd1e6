#include "models/notices/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "models/notices/wording.h"
#include "models/reliability/hostlist.h"
#include "models/reliability/incidents.h"

namespace fleetpulse::notices {
namespace {

using reliability::Cause;
using reliability::Scope;
using reliability::Symptom;
using Stops = std::vector<const JobStop*>;

constexpr std::size_t kCrashesInALoop = 3;
/// A job that has not resumed after this long is taken to have been given up.
constexpr Duration kLongestWaitToResume = kHour;
constexpr Duration kOutageNearStop = 10 * kMinute;

NodeOutage outage_of(const reliability::NodeRecord& record, TimeRange during) {
  NodeOutage outage{.rack = record.latest.rack, .during = during};
  for (const reliability::Fault& fault : record.history.faults) {
    const Time time = fault.is_fatal() ? fault.first_fatal_report : fault.id.time;
    if (fault.needs_reset() && during.contains(time)) {
      outage.fault = std::min(fault.id, outage.fault.value_or(fault.id));
      outage.reports.push_back(time);
    }
  }
  for (const reliability::NodeStatus& status : record.statuses) {
    if (status.state == NodeState::kDown && during.contains(status.from)) {
      outage.reason = status.reason;
      outage.reports.push_back(status.from);
    }
  }
  return outage;
}

Cause cause_of(const NodeOutage& outage) {
  return outage.fault ? static_cast<Cause>(outage.fault->category) : Cause::kNode;
}

Time onset_of(const JobStop& stop) {
  return stop.interruption.fault ? stop.interruption.fault->time : stop.interruption.time;
}

void add_to(std::optional<double>& sum, std::optional<double> part) {
  if (part) {
    sum = sum.value_or(0) + *part;
  }
}

/// Gathers some stops and outages into one sighting. Add the stops first.
class FailureSighter {
 public:
  FailureSighter(const std::string& cluster, Time now) : now_(now) {
    notice_.cluster = cluster;
    notice_.kind = Kind::kNodeDown;
    notice_.state = NoticeState::kResolved;
    notice_.time = kDistantFuture;
  }

  void add_stops(Stops stops) {
    if (stops.empty()) {
      return;
    }
    std::ranges::sort(stops, {}, [](const JobStop* stop) {
      return std::tie(stop->interruption.time, stop->owner.job);
    });
    notice_.time = stops.front()->interruption.time;
    notice_.id = notice_.incident =
        incident_id(notice_.cluster, stops.front()->owner.job, notice_.time);
    std::map<std::string_view, const JobStop*> latest_by_job;
    for (const JobStop* stop : stops) {
      add_stop(*stop);
      latest_by_job[stop->owner.job] = stop;
    }
    add_jobs(latest_by_job);

    const JobStop& telling = *std::ranges::min(stops, {}, [](const JobStop* stop) {
      return std::pair{!stop->interruption.fault, onset_of(*stop)};
    });
    blame(telling.interruption.cause, telling.interruption.fault, telling.rack);
    failure_ = telling.interruption.failure;
    is_infrastructure_ = telling.interruption.infrastructure;
    is_local_ = stops.back()->interruption.kind == goodput::StopKind::kDegraded;
    crashes_ = static_cast<std::size_t>(std::ranges::count_if(stops, [](const JobStop* stop) {
      return stop->interruption.kind != goodput::StopKind::kDegraded;
    }));
    const bool is_loop = notice_.job_count == 1 && crashes_ >= kCrashesInALoop;
    notice_.kind = is_loop ? Kind::kJobCrashLoop : Kind::kJobInterrupted;
    stay_open_if(is_loop && now_ - evidence_ <= reliability::kCrashLoopGap);
  }

  void add_outage(const NodeOutage& outage) {
    if (notice_.kind == Kind::kNodeDown) {
      if (outage.during.from < notice_.time) {
        notice_.time = outage.during.from;
        notice_.id = to_id(fingerprint_of({"outage", notice_.cluster, outage.node}, notice_.time));
        blame(cause_of(outage), outage.fault, outage.rack);
        reason_ = outage.reason;
      }
      add_to(notice_.gpus, outage.gpus);
      add_to(notice_.gpu_hours, outage.gpu_hours(now_));
      add_to(notice_.money, outage.money);
    }
    for (const Time report : outage.reports) {
      signs_.push_back(fingerprint_of({"outage", notice_.cluster, outage.node}, report));
    }
    nodes_.insert(outage.node);
    evidence_ = std::max(evidence_, outage.during.from);
    stay_open_if(outage.during.to > now_);
  }

  Sighting finish(Scope scope) && {
    notice_.is_shared_failure = scope == Scope::kRack || scope == Scope::kBurst;
    if (scope == Scope::kBurst) {
      notice_.rack.clear();
    }
    notice_.node = reliability::to_hostlist(std::vector(nodes_.begin(), nodes_.end()));
    notice_.severity = notice_.is_shared_failure || notice_.gpus >= kCriticalGpus
                           ? NoticeSeverity::kCritical
                           : NoticeSeverity::kWarning;
    if (notice_.is_shared_failure) {
      notice_.summary = shared_summary();
    } else {
      notice_.summary = notice_.kind == Kind::kNodeDown ? node_summary() : job_summary();
    }
    return {std::move(notice_), std::move(signs_), evidence_};
  }

 private:
  void stay_open_if(bool is_ongoing) {
    notice_.state = is_ongoing ? NoticeState::kOpen : notice_.state;
  }

  void blame(Cause cause, const std::optional<reliability::FaultId>& fault,
             const std::string& rack) {
    notice_.cause = cause;
    notice_.xid = fault ? fault->xid : std::nullopt;
    notice_.rack = rack;
  }

  void add_stop(const JobStop& stop) {
    const std::string& job = stop.owner.job;
    signs_.push_back(fingerprint_of({"stop", notice_.cluster, job}, stop.interruption.time));
    // An end that was inferred from a poll moves when the real one arrives.
    if (stop.interruption.kind == goodput::StopKind::kEnd) {
      signs_.push_back(fingerprint_of({"end", notice_.cluster, job}, stop.attempt_start));
    }
    if (!stop.node.empty()) {
      nodes_.insert(stop.node);
    }
    add_to(notice_.gpu_hours, stop.waste.gpu_hours());
    add_to(notice_.money, stop.waste.money);
    evidence_ = stop.interruption.time;
  }

  void add_jobs(const std::map<std::string_view, const JobStop*>& latest_by_job) {
    Stops largest;
    for (const auto& [job, stop] : latest_by_job) {
      largest.push_back(stop);
      add_to(notice_.gpus, stop->gpus);
      stay_open_if(!stop->has_resumed && now_ - stop->interruption.time < kLongestWaitToResume);
    }
    const auto shared = [&](std::string AffectedJob::* name) {
      const std::string& first = largest.front()->owner.*name;
      const auto has_it = [&](const JobStop* stop) { return stop->owner.*name == first; };
      return std::ranges::all_of(largest, has_it) ? first : "";
    };
    notice_.job = shared(&AffectedJob::job);
    notice_.user = shared(&AffectedJob::user);
    notice_.team = shared(&AffectedJob::team);
    notice_.job_count = std::ssize(largest);
    std::ranges::stable_sort(largest, std::greater{}, &JobStop::gpus);
    largest.resize(std::min(largest.size(), Notice::kMaxJobs));
    for (const JobStop* stop : largest) {
      notice_.jobs.push_back(stop->owner);
    }
  }

  std::string shared_summary() const {
    const std::string jobs = notice_.job_count == 0
                                 ? ""
                                 : fmt::format(", which stopped {} job{}", notice_.job_count,
                                               notice_.job_count == 1 ? "" : "s");
    return fmt::format("{} in {} had {}{}; check {} power, cooling and network before {}.",
                       notice_.rack.empty() ? "Several nodes" : "Rack " + shown(notice_.rack),
                       shown(notice_.cluster), cause_phrase(notice_), jobs,
                       notice_.rack.empty() ? "their shared" : "its",
                       jobs.empty() ? "replacing any node" : "jobs return there");
  }

  std::string node_summary() const {
    const std::string fault =
        notice_.cause == Cause::kNode
            ? ""
            : " after " + cause_phrase({.cause = notice_.cause, .xid = notice_.xid});
    return fmt::format("Node {} in {} is down{}{}; reset or repair it, then return it to service.",
                       shown(notice_.node), shown(notice_.cluster), fault,
                       reason_.empty() ? "" : " (" + shown(reason_) + ")");
  }

  std::string job_summary() const {
    const std::string why =
        cause_phrase(notice_) + (failure_ ? " (" + shown(failure_->reason()) + ")" : "");
    if (notice_.kind == Kind::kJobCrashLoop) {
      return fmt::format("{} has crashed {} times in a row, from {}; hold it until that is fixed.",
                         job_phrase(notice_), crashes_, why);
    }
    if (notice_.job.empty()) {
      return fmt::format("{} jobs in {} were interrupted by {}; drain that node and restart them.",
                         notice_.job_count, shown(notice_.cluster), why);
    }
    return fmt::format("{} was interrupted by {}; {}.", job_phrase(notice_), why, job_advice());
  }

  std::string_view job_advice() const {
    if (is_local_) {
      return "it recovered in place, so have the node checked";
    }
    if (!is_infrastructure_) {
      return "read its log before it runs again";
    }
    return notice_.node.empty() ? "make sure that it resumes from its checkpoint"
                                : "make sure that it resumes, and not on that node";
  }

  const Time now_;
  Notice notice_;
  std::vector<Fingerprint> signs_;
  Time evidence_ = kDistantPast;
  std::set<std::string> nodes_;
  std::string reason_;
  std::optional<goodput::Failure> failure_;
  bool is_infrastructure_ = false;
  bool is_local_ = false;
  std::size_t crashes_ = 0;
};

}  // namespace

double NodeOutage::gpu_hours(Time now) const {
  return gpus * to_hours(std::max(std::min(during.to, now) - during.from, Duration::zero()));
}

std::vector<NodeOutage> outages_since(const reliability::ClusterNodes& nodes, Time since) {
  std::vector<NodeOutage> outages;
  for (const auto& [name, record] : nodes.nodes) {
    for (const TimeRange during : record.downtime.broken) {
      if (during.to > since) {
        NodeOutage& outage = outages.emplace_back(outage_of(record, during));
        outage.node = name;
        outage.gpus = nodes.gpus_of(record);
      }
    }
  }
  return outages;
}

const NodeOutage* outage_near(Time time, std::span<const std::string> held,
                              std::span<const NodeOutage> outages) {
  const NodeOutage* nearest = nullptr;
  Duration least_gap = kOutageNearStop;
  for (const std::string& node : held) {
    for (const NodeOutage& outage :
         std::ranges::equal_range(outages, node, {}, &NodeOutage::node)) {
      if (const Duration gap = std::chrono::abs(outage.during.from - time); gap < least_gap) {
        least_gap = gap;
        nearest = &outage;
      }
    }
  }
  return nearest;
}

bool may_be_due_to_node(const goodput::Interruption& interruption) {
  return interruption.cause == Cause::kSoftware || interruption.cause == Cause::kHang ||
         interruption.cause == Cause::kUnknown;
}

std::vector<Sighting> sight_failures(const std::string& cluster, std::span<const JobStop> stops,
                                     std::span<const NodeOutage> outages, Time now) {
  std::vector<Symptom> symptoms;
  symptoms.reserve(stops.size() + outages.size());
  for (const JobStop& stop : stops) {
    symptoms.push_back(
        {onset_of(stop), stop.interruption.cause, stop.owner.job, stop.node, stop.rack});
  }
  for (const NodeOutage& outage : outages) {
    symptoms.push_back({outage.during.from, cause_of(outage), {}, outage.node, outage.rack});
  }

  std::vector<Sighting> sightings;
  for (const reliability::SymptomGroup& group : reliability::group_symptoms(symptoms)) {
    const auto first_outage = std::ranges::lower_bound(group.members, stops.size());
    Stops stopped;
    for (const std::size_t member : std::span(group.members.begin(), first_outage)) {
      stopped.push_back(&stops[member]);
    }
    const bool is_shared = group.scope == Scope::kRack || group.scope == Scope::kBurst;
    FailureSighter whole(cluster, now);
    whole.add_stops(stopped);
    for (const std::size_t member : std::span(first_outage, group.members.end())) {
      if (is_shared) {
        whole.add_outage(outages[member - stops.size()]);
        continue;
      }
      // One node's outage concerns its operators, and outlasts the interruption of its job.
      FailureSighter alone(cluster, now);
      alone.add_outage(outages[member - stops.size()]);
      sightings.push_back(std::move(alone).finish(Scope::kNode));
    }
    if (is_shared || !stopped.empty()) {
      sightings.push_back(std::move(whole).finish(group.scope));
    }
  }
  return sightings;
}

}  // namespace fleetpulse::notices
