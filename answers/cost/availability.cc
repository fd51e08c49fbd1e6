#include "answers/cost/availability.h"

#include <algorithm>
#include <map>
#include <set>

#include "answers/cost/bills.h"
#include "answers/reliability/interruptions.h"
#include "answers/reliability/node_records.h"
#include "models/cost/prices.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"

namespace fleetpulse::answers {
namespace {

using reliability::NodeRecord;

/// How far apart two sources may put one moment.
constexpr Duration kOutageSlack = 5 * kMinute;

void add_known(std::optional<double>& sum, std::optional<double> more) {
  sum = sum && more ? std::optional{*sum + *more} : std::nullopt;
}

class AvailabilityReader {
 public:
  AvailabilityReader(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                     Availability& found)
      : snapshot_(snapshot),
        cluster_(cluster),
        nodes_(load_nodes(snapshot, cluster)),
        supply_(load_supply(snapshot, cluster, nodes_)),
        found_(found),
        sum_{.cluster = cluster,
             .watched = reliability::overlap(range, watched_time(snapshot, cluster)),
             .has_node_events =
                 snapshot.clusters.at(cluster).info.last_event[Feed::kFaults].has_value(),
             .is_size_known = nodes_.size || !nodes_.lacks_sound_nodes,
             .target = snapshot.site->spec_of(cluster).availability_target} {}

  void read() && {
    hears_of_returns_ = std::ranges::any_of(nodes_.nodes, [](const auto& entry) {
      const NodeRecord& node = entry.second;
      return node.latest.state || !node.history.repairs.empty() || node.first_job;
    });
    read_maintenance();
    read_interruptions();
    for (const auto& [name, node] : nodes_.nodes) {
      add_node(name, node);
    }
    if (supply_) {
      add_supply();
    }
    if (sum_.availability()) {
      sum_.credit = cost::credit_due(site().spec_of(cluster_), sum_.gpu_hours, sum_.downtime_cost,
                                     sum_.capacity_cost);
    }
    found_.clusters.push_back(std::move(sum_));
  }

 private:
  struct Work {
    TimeRange during;
    std::string kind;
  };

  const Site& site() const { return *snapshot_.site; }

  /// Work on a pod covers the rack of its name, and nodes that were out for just that time.
  void read_maintenance() {
    std::multimap<Time, std::pair<Time, const std::string*>> out_by_start;
    std::multimap<std::string_view, const std::string*> by_rack;
    for (const auto& [name, node] : nodes_.nodes) {
      by_rack.emplace(node.latest.rack, &name);
      for (const TimeRange out : node.downtime.out_of_service) {
        out_by_start.emplace(out.from, std::pair{out.to, &name});
      }
    }
    const auto add = [&](Time end, state::Name subject, state::Name, const NodeEvent& event) {
      const Work work{{end - event.duration, end}, event.kind};
      if (!event.node.empty()) {
        work_[std::string{subject}].push_back(work);
        return;
      }
      for (auto [each, last] = by_rack.equal_range(subject); each != last; ++each) {
        work_[*each->second].push_back(work);
      }
      for (auto out = out_by_start.lower_bound(work.during.from - kOutageSlack);
           out != out_by_start.end() && out->first <= work.during.from + kOutageSlack; ++out) {
        if (const auto [back, node] = out->second; std::chrono::abs(back - end) <= kOutageSlack) {
          work_[*node].push_back({{out->first, back}, event.kind});
        }
      }
    };
    state::kMaintenance.scan(snapshot_.store, state::kMaintenance.under(cluster_), add);
  }

  /// From the start of history, since an outage may have begun long before the range.
  void read_interruptions() {
    visit_interruptions(snapshot_, cluster_, {}, [&](const JobInterruption& stop) {
      if (!stop.node().empty()) {
        stopped_[stop.node()].emplace(stop.onset(), stop.job);
      } else if (stop.interruption.infrastructure) {
        stopped_by_unnamed_node_.emplace(stop.interruption.time, stop.job);
      }
    });
  }

  std::vector<std::string> jobs_stopped(const std::string& node, TimeRange outage) {
    std::set<std::string> jobs;
    const auto& blamed = stopped_[node];
    for (auto stop = blamed.lower_bound(outage.from - kOutageSlack);
         stop != blamed.end() && stop->first < outage.to; ++stop) {
      jobs.insert(stop->second);
    }
    // A scheduler may say that some node failed, and not which: the one that went down just then.
    for (const std::string& name : state::names_in_attempts(snapshot_.store, cluster_, node)) {
      state::visit_attempts_on(
          snapshot_.store, cluster_, name, outage.from - kOutageSlack,
          [&](Time end, state::Name job, auto...) {
            const bool is_near = end <= outage.from + kOutageSlack;
            if (is_near && stopped_by_unnamed_node_.contains({end, std::string{job}})) {
              jobs.emplace(job);
            }
            return is_near;
          });
    }
    return {jobs.begin(), jobs.end()};
  }

  void explain(const NodeRecord& node, NodeOutage& outage) {
    const auto status = std::ranges::upper_bound(node.statuses, outage.whole.from, {},
                                                 &reliability::NodeStatus::from);
    outage.reason = status == node.statuses.begin() ? "" : status[-1].reason;
    if (outage.is_planned) {
      for (const Work& work : work_[outage.node]) {
        if (!reliability::overlap(work.during, outage.whole).empty()) {
          outage.reason = work.kind;
        }
      }
      return;
    }
    outage.jobs = jobs_stopped(outage.node, outage.whole);
    const auto fault = std::ranges::find_if(node.history.faults, [&](const auto& each) {
      return each.needs_reset() &&
             outage.whole.contains(each.is_fatal() ? each.first_fatal_report : each.id.time);
    });
    if (fault != node.history.faults.end()) {
      outage.fault = fault->id;
      outage.reason = fault->message;
    }
  }

  void add_outage(const NodeRecord& node, TimeRange whole, bool is_planned, NodeAvailability& row) {
    const TimeRange part =
        reliability::overlap(whole, reliability::overlap(sum_.watched, node.in_cluster));
    if (part.empty()) {
      return;
    }
    NodeOutage outage{cluster_, row.node, whole, is_planned};
    outage.gpus = row.gpus;
    explain(node, outage);
    row.outages += is_planned ? 0 : 1;
    if (whole.to != kDistantFuture || hears_of_returns_) {
      outage.hours = to_hours(part.to - part.from);
      const double gpu_hours = row.gpus * *outage.hours;
      outage.cost = cost::cost_of(site(), cluster_, row.hardware, gpu_hours, part);
      (is_planned ? row.hours.planned : row.hours.down) += *outage.hours;
      (is_planned ? sum_.gpu_hours.planned : sum_.gpu_hours.down) += gpu_hours;
      add_known(sum_.downtime_cost, is_planned ? 0 : outage.cost);
    }
    found_.outages.push_back(std::move(outage));
  }

  void add_node(const std::string& name, const NodeRecord& node) {
    const TimeRange watched = reliability::overlap(sum_.watched, node.in_cluster);
    if (watched.empty() || !sum_.has_node_events) {
      return;
    }
    NodeAvailability row{cluster_,
                         name,
                         node.latest.hardware,
                         nodes_.gpus_of(node),
                         {.total = to_hours(watched.to - watched.from)}};
    if (row.hardware.empty()) {
      row.hardware = supply_ ? supply_->begin()->first : site().spec_of(cluster_).hardware;
    }
    std::vector<TimeRange> maintenance;
    for (const Work& work : work_[name]) {
      maintenance.push_back(work.during);
    }
    const cost::Absences absences = cost::absences_of(node.downtime, std::move(maintenance));
    for (const TimeRange range : absences.unplanned) {
      add_outage(node, range, /*is_planned=*/false, row);
    }
    for (const TimeRange range : absences.planned) {
      add_outage(node, range, /*is_planned=*/true, row);
    }
    sum_.outages += row.outages;
    sum_.gpu_hours.total += row.gpus * row.hours.total;
    found_.nodes.push_back(std::move(row));
  }

  /// The cluster's size also counts the nodes that no event names.
  void add_supply() {
    sum_.gpu_hours.total = 0;
    sum_.capacity_cost = 0;
    for (const auto& [hardware, size] : *supply_) {
      for (const auto& [part, gpus] : size.parts_of(sum_.watched)) {
        const double gpu_hours = gpus * to_hours(part.to - part.from);
        sum_.gpu_hours.total += gpu_hours;
        add_known(sum_.capacity_cost,
                  gpus > 0 ? cost::cost_of(site(), cluster_, hardware, gpu_hours, part) : 0);
      }
    }
  }

  const state::Snapshot& snapshot_;
  const std::string& cluster_;
  const reliability::ClusterNodes nodes_;
  const std::optional<cost::Supply> supply_;
  Availability& found_;
  ClusterAvailability sum_;
  bool hears_of_returns_ = false;
  std::map<std::string, std::vector<Work>> work_;                    // By node.
  std::map<std::string, std::multimap<Time, std::string>> stopped_;  // Jobs, by node and onset.
  std::set<std::pair<Time, std::string>> stopped_by_unnamed_node_;
};

}  // namespace

Availability measure_availability(const state::Snapshot& snapshot, const Selection& selection) {
  Availability found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    AvailabilityReader{snapshot, cluster, selection.range, found}.read();
  }
  std::ranges::stable_sort(found.nodes, std::greater{},
                           [](const NodeAvailability& node) { return node.hours.down; });
  std::ranges::stable_sort(found.outages, {},
                           [](const NodeOutage& outage) { return outage.whole.from; });
  return found;
}

}  // namespace fleetpulse::answers
