// The part of FleetFold that moves stored events: strays to their clusters, and the events of a
// short name that is split to its nodes' full names.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "state/fold/cluster_chooser.h"
#include "state/fold/fleet_fold.h"
#include "state/store/key_ranges.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {

void FleetFold::move_strays() {
  const std::string fallback{kDefaultCluster};
  place_held_strays();
  fold_clusters();
  refold_split_nodes();

  // A job that moves may teach its cluster new nodes, which other jobs then follow.
  bool has_moved = false;
  for (std::set<Subject> leads; !(leads = strays_.take_leads()).empty();) {
    ClusterChooser round = chooser();
    for (const Subject& subject : leads) {
      std::vector<Event> events = movable_events(fallback, subject);
      if (!events.empty()) {
        kDisputes.erase(store_, fallback, subject.label());
      }
      if (place(subject, events, round)) {
        has_moved = true;
        erase(fallback, subject);
        drop_sightings(subject, events);
        add_again(std::move(events));
      }
      if (is_fold_due()) {
        make_room_in_move();
      }
    }
    fold_clusters();
    refold_split_nodes();
  }

  place_held_lists();
  if (kAdoptionUnderWay.get(store_.view(), fallback)) {
    kAdoptionUnderWay.erase(store_, fallback);
  }
  if (has_moved && cluster(fallback).forget_emptied_feeds()) {
    clusters_.erase(fallback);
    namers_.erase(fallback);
    kClusters.erase(store_, kNoCluster, fallback);
    erase_rows(store_, KeyRange::with_prefix(fallback + '\0'));
  }
}

/// A long history may take more memory to move than one commit should.
void FleetFold::make_room_in_move() {
  fold_clusters();
  if (wants_commit()) {
    refold_split_nodes();
    place_held_lists();
    kAdoptionUnderWay.put(store_, kDefaultCluster, {});
    store_.commit();
  }
}

void FleetFold::place_held_strays() {
  std::map held = strays_.release();
  if (held.empty()) {
    return;
  }
  ClusterChooser round = chooser();
  for (auto& [subject, events] : held) {
    if (puts_off_strays_) {
      strays_.look_again_at(subject);
    } else {
      place(subject, events, round);
    }
    add_again(std::move(events));
  }
}

/// Divides each list among the clusters that have its jobs. A named cluster takes its part as
/// complete only if it has most of the jobs that run, since a complete list ends all that it omits.
void FleetFold::place_held_lists() {
  const auto is_running = [](const ListedJob& entry) {
    return entry.state == ListedState::kRunning;
  };
  for (JobList& list : strays_.release_lists()) {
    ClusterChooser round = chooser();
    const auto running = std::ranges::count_if(list.jobs, is_running);
    std::map<std::string, std::vector<ListedJob>> parts;
    for (ListedJob& entry : std::exchange(list.jobs, {})) {
      const Event sighting{.body = JobMessage{entry.job, {.time = list.time}}};
      const std::vector<std::string> clusters = round.choose({&sighting, 1});
      const bool stays = clusters.size() != 1 || round.had_job(kDefaultCluster, {&sighting, 1});
      parts[stays ? std::string{kDefaultCluster} : clusters.front()].push_back(std::move(entry));
    }
    if (clusters_.contains(kDefaultCluster)) {
      parts.try_emplace(std::string{kDefaultCluster});
    }
    for (auto& [name, jobs] : parts) {
      const bool is_complete =
          name == kDefaultCluster || 2 * std::ranges::count_if(jobs, is_running) > running;
      add_to_its_cluster({name, JobList{list.time, list.scheduler, is_complete ? list.covers : "",
                                        std::move(jobs)}},
                         /*is_first_hand=*/false);
    }
  }
  fold_clusters();
}

/// What lists showed of a job, and the events inferred from that, hold only in `default`.
void FleetFold::drop_sightings(const Subject& subject, std::vector<Event>& moved) {
  if (subject.kind != Subject::Kind::kJob) {
    return;
  }
  if (moved.back().cluster != kDefaultCluster) {
    kSightings.erase(store_, kDefaultCluster, subject.name);
    kJobsAwaitingList.erase(store_, kDefaultCluster, subject.name);
  }
  std::erase_if(moved, [](const Event& event) {
    return event.cluster != kDefaultCluster &&
           std::get<JobMessage>(event.body).event.step == goodput::kInferredStep;
  });
}

/// Sets the cluster of each event that has just one, and returns whether any has.
bool FleetFold::place(const Subject& subject, std::vector<Event>& events, ClusterChooser& round) {
  bool has_placed = false;
  for (const std::span<Event> episode : episodes_of(events)) {
    const std::vector<std::string> clusters = round.choose(episode);
    if (clusters.size() > 1) {
      kDisputes.put(store_, kDefaultCluster, subject.label(),
                    fmt::to_string(fmt::join(clusters, " and ")));
    } else if (!clusters.empty() && clusters.front() != kDefaultCluster) {
      has_placed = true;
      for (Event& event : episode) {
        event.cluster = clusters.front();
        strays_.note_news(event);
      }
    }
  }
  return has_placed;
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
    const ClusterCounters counted = cluster(name).snapshot().counters;
    // A node's events may join another's, so all are taken out before any is added.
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
    its_namer.close_splits();
    fold_clusters();
    cluster(name).reset_counters(counted);
  }
}

void FleetFold::add_again(std::vector<Event> events) {
  for (Event& event : events) {
    add_to_its_cluster(std::move(event), /*is_first_hand=*/false);
  }
}

/// None for a sealed job, whose events are gone in part.
std::vector<Event> FleetFold::movable_events(const std::string& cluster, const Subject& subject) {
  if (subject.kind == Subject::Kind::kNode) {
    return namer(cluster).events_of_node(subject.name);
  }
  return store_.view().get(kJobSeals.key(cluster, subject.name))
             ? std::vector<Event>{}
             : namer(cluster).events_of_job(subject.name);
}

void FleetFold::erase(const std::string& cluster, const Subject& subject) {
  if (subject.kind == Subject::Kind::kNode) {
    this->cluster(cluster).erase_node(subject.name);
  } else {
    this->cluster(cluster).erase_job(subject.name);
    namer(cluster).forget_job(subject.name);
  }
}

ClusterChooser FleetFold::chooser() const {
  std::vector<std::string> names;
  names.reserve(clusters_.size());
  for (const auto& [name, each] : clusters_) {
    names.push_back(name);
  }
  return {store_.view(), std::move(names), rules_};
}

}  // namespace fleetpulse::state
