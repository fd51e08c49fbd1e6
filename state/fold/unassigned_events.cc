#include "state/fold/unassigned_events.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <utility>

#include "events/node_name.h"
#include "state/fold/cluster_chooser.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using enum Subject::Kind;

std::span<const std::string> nodes_of(const JobEvent& event) {
  return event.descriptors ? event.descriptors->nodes : std::span<const std::string>{};
}

}  // namespace

std::string Subject::label() const {
  return kind == kJob ? job_subject(name) : node_subject(name);
}

void add_subjects_on(const View& view, Name cluster, Name short_name, std::set<Subject>& subjects) {
  std::vector<std::string> names = full_names_of(view, cluster, short_name);
  names.emplace_back(short_name);
  for (const std::string& name : names) {
    subjects.insert({kNode, name});
    visit_starts_on(view, cluster, name, kDistantPast, [&](Time, Name job, AttemptIndex) {
      if (!job.empty()) {
        subjects.insert({kJob, std::string{job}});
      }
      return true;
    });
  }
}

bool lacks_cluster(const Event& event) {
  if (event.cluster != kDefaultCluster || event.says_default ||
      std::holds_alternative<ClosedStatementPart>(event.body) ||
      std::holds_alternative<FeedSigns>(event.body) ||
      std::holds_alternative<HistoryChange>(event.body)) {
    return false;
  }
  const auto* const of_node = std::get_if<NodeEvent>(&event.body);
  return of_node != nullptr ? !of_node->node.empty()
                            : feed_of(event) == Feed::kJobs || feed_of(event) == Feed::kGpuSamples;
}

std::vector<Event> UnassignedEvents::release_lists() {
  return std::exchange(held_lists_, {});
}

std::size_t UnassignedEvents::hold(Event&& event) {
  if (std::holds_alternative<JobList>(event.body)) {
    return 1 + std::get<JobList>(held_lists_.emplace_back(std::move(event)).body).jobs.size();
  }
  const auto* const message = std::get_if<JobMessage>(&event.body);
  const std::size_t work = 1 + (message != nullptr ? nodes_of(message->event).size() : 0);
  auto& events = held_[message != nullptr ? Subject{kJob, message->job}
                                          : Subject{kNode, std::get<NodeEvent>(event.body).node}];
  events.push_back(std::move(event));
  return work;
}

std::map<Subject, std::vector<Event>> UnassignedEvents::release() {
  for (auto& [subject, events] : held_) {
    std::ranges::stable_sort(events, {}, [](const Event& event) { return time_of(event); });
  }
  return std::exchange(held_, {});
}

bool UnassignedEvents::is_new(const Event& event) {
  std::size_t hash = absl::HashOf(event.cluster, event.full_node_names);
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    const JobEvent& its = message->event;
    const std::span nodes = nodes_of(its);
    hash = absl::HashOf(hash, message->job, its.type, its.time.time_since_epoch() / kHour, its.node,
                        absl::MakeConstSpan(nodes.data(), nodes.size()));
  } else if (const auto* const of_node = std::get_if<NodeEvent>(&event.body)) {
    hash = absl::HashOf(hash, of_node->node);
  } else if (const auto* const sample = std::get_if<GpuSample>(&event.body)) {
    hash = absl::HashOf(hash, sample->node);
  }
  return seen_lately_.insert(hash);
}

void UnassignedEvents::keep_in_default(const Event& event) {
  if (!is_new(event)) {
    return;
  }
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    kKeptInDefault.put(store_, kDefaultCluster, job_subject(message->job), {});
  }
  for (const Name node : node_names_of(event)) {
    kKeptInDefault.put(store_, kDefaultCluster, node_subject(short_node_name(node)), {});
  }
}

void UnassignedEvents::note_named(const Event& event) {
  if (!is_new(event)) {
    return;
  }
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    candidates_.insert({kJob, message->job});
  }
  for (const Name node : node_names_of(event)) {
    const Name short_name = short_node_name(node);
    const auto most = node == short_name ? NodeMatch::kByShortName : NodeMatch::kByDomain;
    if (seen_lately_.insert(event.cluster, node) &&
        match_node(store_.view(), event.cluster, node) < most) {
      new_nodes_.emplace(short_name);
    }
  }
}

void UnassignedEvents::reconsider(const Subject& subject) {
  if (subject.kind == kNode) {
    new_nodes_.insert(subject.name);  // The node may be stored under its full name.
  } else {
    candidates_.insert(subject);
  }
}

void UnassignedEvents::reconsider_all() {
  const auto add_all = [&](Subject::Kind kind, const auto& table) {
    table.scan_keys(store_.view(), table.under(kDefaultCluster),
                    [&](Name name, ChunkId) { candidates_.insert({kind, std::string{name}}); });
  };
  add_all(kJob, kJobEvents);
  add_all(kNode, kNodeEvents);
  for (std::string& node : sampled_nodes(store_.view(), kDefaultCluster)) {
    candidates_.insert({kNode, std::move(node)});
  }
}

bool UnassignedEvents::can_move(const Subject& subject) const {
  const View& view = store_.view();
  if (subject.kind == kNode) {
    return !kKeptInDefault.contains(view, kDefaultCluster,
                                    node_subject(short_node_name(subject.name)));
  }
  return kJobHeads.contains(view, kDefaultCluster, subject.name);
}

std::set<Subject> UnassignedEvents::take_candidates() {
  for (const std::string& node : std::exchange(new_nodes_, {})) {
    add_subjects_on(store_.view(), kDefaultCluster, node, candidates_);
  }
  std::erase_if(candidates_, [&](const Subject& subject) { return !can_move(subject); });
  return std::exchange(candidates_, {});
}

}  // namespace fleetpulse::state
