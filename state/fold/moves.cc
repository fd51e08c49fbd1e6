// The part of FleetFold that moves stored events: from `default` to the cluster that they belong
// to, and from a short node name that was split (see NodeNamer) to the full names.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "events/node_name.h"
#include "state/fold/cluster_chooser.h"
#include "state/fold/fleet_fold.h"
#include "state/history/sampled_hours.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {

void FleetFold::assign_clusters() {
  const std::string fallback{kDefaultCluster};
  assign_held_events();
  fold_clusters();
  refold_split_nodes();

  // A job that moves may add nodes to its cluster, which lets other jobs move: repeat until none
  // does.
  bool has_moved = false;
  for (std::set<Subject> candidates; !(candidates = unassigned_.take_candidates()).empty();) {
    ClusterChooser batch = chooser();
    for (const Subject& subject : candidates) {
      std::vector<Event> events = movable_events(fallback, subject);
      if (!events.empty()) {
        kDisputes.erase(store_, fallback, subject.label());
      }
      if (assign(subject, events, batch)) {
        has_moved = true;
        erase(fallback, subject);
        drop_listing(subject, events);
        add_again(std::move(events));
      }
      has_moved |= subject.kind == Subject::Kind::kNode && move_samples(subject.name);
      if (is_fold_due()) {
        commit_move_if_large();
      }
    }
    fold_clusters();
    refold_split_nodes();
  }

  assign_held_lists();
  if (kAssignmentUnderWay.contains(store_.view(), fallback)) {
    kAssignmentUnderWay.erase(store_, fallback);
  }
  if (has_moved && cluster(fallback).forget_emptied_feeds()) {
    remove_cluster(fallback);
  }
}

void FleetFold::remove_cluster(const std::string& name) {
  clusters_.erase(name);
  provenances_.erase(name);
  namers_.erase(name);
  expiry_passes_.erase(name);
  kClusters.erase(store_, kNoCluster, name);
  // What was billed under this name stays billed.
  const KeyRange all = KeyRange::with_prefix(name + '\0');
  const KeyRange kept = kClosedStatements.under(name);
  erase_rows(store_, {all.from, kept.from});
  erase_rows(store_, {kept.to, all.to});
}

/// Commits in the middle of a move, since a long history may not fit in memory.
void FleetFold::commit_move_if_large() {
  fold_clusters();
  if (wants_commit()) {
    refold_split_nodes();
    assign_held_lists();
    kAssignmentUnderWay.put(store_, kDefaultCluster, {});
    store_.commit();
  }
}

void FleetFold::assign_held_events() {
  std::map held = unassigned_.release();
  if (held.empty()) {
    return;
  }
  ClusterChooser batch = chooser();
  for (auto& [subject, events] : held) {
    if (defers_assignment_) {
      unassigned_.reconsider(subject);
    } else {
      assign(subject, events, batch);
    }
    add_again(std::move(events));
  }
}

/// Samples are too many to hold back, so each goes at once to the cluster that is known to have its
/// node. The others wait in `default`.
void FleetFold::add_unassigned_sample(Event&& event) {
  const std::string& node = std::get<GpuSample>(event.body).node;
  const auto [chosen, is_new] = clusters_of_sampled_nodes_.try_emplace(
      event.full_node_names.empty() ? node : event.full_node_names.front());
  if (is_new) {
    const std::vector<std::string> clusters = chooser().choose({&event, 1});
    chosen->second = clusters.size() == 1 ? clusters.front() : std::string{kDefaultCluster};
    if (chosen->second == kDefaultCluster) {
      unassigned_.reconsider({Subject::Kind::kNode, node});  // Its jobs may await this very fold.
    }
  }
  event.cluster = chosen->second;
  add_to_its_cluster(std::move(event), /*names_cluster=*/false);
}

/// Moves a node's samples out of `default` if just one cluster has the node. Returns whether it
/// did.
bool FleetFold::move_samples(const std::string& node) {
  const std::string fallback{kDefaultCluster};
  const auto waiting = clusters_.find(fallback);
  if (waiting == clusters_.end() || !waiting->second.has_samples_of(node)) {
    return false;
  }
  Event probe{.body = GpuSample{.node = std::string{short_node_name(node)}},
              .full_node_names = full_names_of(store_.view(), fallback, short_node_name(node))};
  std::erase_if(probe.full_node_names,
                [&](const std::string& name) { return !may_be_same_node(name, node); });
  const std::vector<std::string> clusters = chooser().choose({&probe, 1});
  if (clusters.size() != 1 || clusters.front() == fallback) {
    return false;
  }
  for (const Time hour : sampled_hours(store_.view(), fallback, node)) {
    const std::string subject = SampledHour{node, hour}.name();
    std::vector events =
        Facts(store_.view(), fallback, namer(fallback)).reported(FactKind::kSampledHour, subject);
    provenance(fallback).forget(FactKind::kSampledHour, subject, {});
    waiting->second.erase_samples(node, {hour, hour + kHour});
    for (Event& event : events) {
      event.cluster = clusters.front();
      event.full_node_names = probe.full_node_names;
      std::get<GpuSample>(event.body).node = short_node_name(node);
    }
    add_again(std::move(events));
    if (is_fold_due()) {
      commit_move_if_large();
    }
  }
  return true;
}

/// Divides each list among the clusters that have its jobs. A complete list ends every job that it
/// omits, so a named cluster's part is complete only if it holds most of the running jobs.
void FleetFold::assign_held_lists() {
  const auto is_running = [](const ListedJob& entry) {
    return entry.state == ListedState::kRunning;
  };
  for (Event& held : unassigned_.release_lists()) {
    auto& list = std::get<JobList>(held.body);
    ClusterChooser batch = chooser();
    const auto running = std::ranges::count_if(list.jobs, is_running);
    std::map<std::string, std::vector<ListedJob>> parts;
    for (ListedJob& entry : std::exchange(list.jobs, {})) {
      const Event probe{.body = JobMessage{entry.job, {.time = list.time}}};
      const std::vector<std::string> clusters = batch.choose({&probe, 1});
      const bool stays = clusters.size() != 1 || batch.had_job(kDefaultCluster, {&probe, 1});
      parts[stays ? std::string{kDefaultCluster} : clusters.front()].push_back(std::move(entry));
    }
    if (clusters_.contains(kDefaultCluster) && (!list.excerpt_of || parts.empty())) {
      parts.try_emplace(std::string{kDefaultCluster});
    }
    for (auto& [name, jobs] : parts) {
      const bool is_complete =
          name == kDefaultCluster || 2 * std::ranges::count_if(jobs, is_running) > running;
      add_to_its_cluster({.cluster = name,
                          .body = JobList{list.time, list.scheduler, is_complete ? list.covers : "",
                                          std::move(jobs), list.excerpt_of},
                          .import_id = held.import_id},
                         /*names_cluster=*/false);
    }
  }
  fold_clusters();
}

/// What lists showed of a job, and the events inferred from that, are valid only in `default`.
void FleetFold::drop_listing(const Subject& subject, std::vector<Event>& moved) {
  if (subject.kind != Subject::Kind::kJob) {
    return;
  }
  if (moved.back().cluster != kDefaultCluster) {
    kJobListings.erase(store_, kDefaultCluster, subject.name);
    kJobsAwaitingList.erase(store_, kDefaultCluster, subject.name);
    provenance(std::string{kDefaultCluster})
        .forget(FactKind::kJob, subject.name, {kTimeless, kTimedCells.from});
  }
  std::erase_if(moved, [](const Event& event) {
    return event.cluster != kDefaultCluster &&
           std::get<JobMessage>(event.body).event.step == goodput::kInferredStep;
  });
}

/// Sets the cluster of each episode that just one cluster matches. Returns whether any was set.
bool FleetFold::assign(const Subject& subject, std::vector<Event>& events, ClusterChooser& batch) {
  bool has_assigned = false;
  for (const std::span<Event> episode : episodes_of(events)) {
    const std::vector<std::string> clusters = batch.choose(episode);
    if (clusters.size() > 1) {
      kDisputes.put(store_, kDefaultCluster, subject.label(),
                    fmt::to_string(fmt::join(clusters, " and ")));
    } else if (!clusters.empty() && clusters.front() != kDefaultCluster) {
      has_assigned = true;
      for (Event& event : episode) {
        event.cluster = clusters.front();
        event.was_assigned = true;
        unassigned_.note_named(event);
      }
    }
  }
  return has_assigned;
}

void FleetFold::refold_split_nodes() {
  for (auto& [name, its_namer] : namers_) {
    if (its_namer.new_splits().empty()) {
      continue;
    }
    std::set<Subject> subjects;
    for (const std::string& short_name : its_namer.new_splits()) {
      add_subjects_on(store_.view(), name, short_name, subjects);
    }
    const ClusterCounters counted = cluster(name).counters();
    // One node's events may be renamed onto another's, so erase them all before adding any.
    std::vector<Event> of_nodes;
    for (const Subject& subject : subjects) {
      std::vector<Event> events = movable_events(name, subject);
      if (events.empty()) {
        continue;
      }
      erase(name, subject);
      if (subject.kind == Subject::Kind::kJob) {
        add_again(std::move(events));
      } else {
        std::ranges::move(events, std::back_inserter(of_nodes));
      }
    }
    add_again(std::move(of_nodes));
    const auto splits = its_namer.new_splits();
    its_namer.close_splits();
    fold_clusters();
    for (const std::string& short_name : splits) {
      cluster(name).rename_kept_starts(short_name);
    }
    cluster(name).reset_counters(counted);
  }
}

void FleetFold::add_again(std::vector<Event> events) {
  for (Event& event : events) {
    add_to_its_cluster(std::move(event), /*names_cluster=*/false);
  }
}

/// Empty for a sealed job, since some of its events are gone.
std::vector<Event> FleetFold::movable_events(const std::string& cluster, const Subject& subject) {
  const Facts facts(store_.view(), cluster, namer(cluster));
  if (subject.kind == Subject::Kind::kNode) {
    return facts.reported(FactKind::kNode, subject.name);
  }
  if (kJobSeals.contains(store_.view(), cluster, subject.name)) {
    return {};
  }
  std::vector<Event> events = namer(cluster).events_of_job(subject.name);
  if (provenance(cluster).has_imports()) {  // Each sender's reports move, not what they merged to.
    std::erase_if(events, [](const Event& event) {
      return std::get<JobMessage>(event.body).event.step != goodput::kInferredStep;
    });
    std::ranges::move(facts.reported(FactKind::kJob, subject.name, kTimedCells),
                      std::back_inserter(events));
    std::ranges::stable_sort(events, {}, [](const Event& event) { return time_of(event); });
  }
  return events;
}

void FleetFold::erase(const std::string& cluster, const Subject& subject) {
  const bool is_node = subject.kind == Subject::Kind::kNode;
  provenance(cluster).forget(is_node ? FactKind::kNode : FactKind::kJob, subject.name, kTimedCells);
  if (is_node) {
    this->cluster(cluster).erase_node(subject.name);
  } else {
    this->cluster(cluster).erase_job(subject.name);
    namer(cluster).forget_job(subject.name);
  }
}

ClusterChooser FleetFold::chooser() const {
  const auto names = clusters_ | std::views::keys;
  return {store_.view(), {names.begin(), names.end()}, rules_};
}

}  // namespace fleetpulse::state
