#include "state/fold/cluster_chooser.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "events/node_name.h"
#include "state/tables/accounts.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"
#include "state/tables/waits.h"

namespace fleetpulse::state {
namespace {

/// How much two sources may disagree on the time of one moment.
constexpr Duration kClockTolerance = 10 * kMinute;

const JobEvent& job_event_of(const Event& event) {
  return std::get<JobMessage>(event.body).event;
}

/// A job's state after some of its events, judged by the scheduler's events alone.
enum class Stage : std::uint8_t { kUnknown, kWaiting, kRunning };

Stage stage_after(Stage stage, const JobEvent& event) {
  using enum JobEventType;
  if (event.type == kEnded || event.type == kPodEnded) {
    return Stage::kUnknown;
  }
  if (event.type == kStarted || event.type == kPodStarted) {
    return Stage::kRunning;
  }
  return event.type == kSubmitted ? Stage::kWaiting : stage;
}

/// From the episode's first time to its last, extended if the job is still waiting or running then.
TimeRange span_of(std::span<const Event> episode, const Rules& rules) {
  TimeRange span{kDistantFuture, time_of(episode.back())};
  Stage stage = Stage::kUnknown;
  for (const Event& event : episode) {
    span.from = std::min(span.from, earliest_time_in(job_event_of(event)));
    stage = stage_after(stage, job_event_of(event));
  }
  if (stage != Stage::kUnknown) {
    span.to += stage == Stage::kWaiting ? rules.job_expiry : kDay;
  }
  return {span.from - kClockTolerance, span.to + kClockTolerance};
}

/// Whether the event's nodes are ones that the job held. The `node` of a trainer's event is only
/// where it was logged, which may be a pod or a launcher.
bool places_its_job(const JobEvent& event) {
  using enum JobEventType;
  const bool is_mark = event.type == kProgress || event.type == kCheckpoint ||
                       event.type == kResumed || event.type == kPaused;
  return !is_mark || (event.descriptors && !event.descriptors->nodes.empty());
}

std::set<Name> short_names_held_by(const goodput::Attempt& attempt) {
  std::set<Name> held;
  for (const goodput::Placement& placement : attempt.placements) {
    for (const std::string& node : placement.nodes) {
      held.insert(short_node_name(node));
    }
  }
  return held;
}

/// Whether the attempt and the episode both list nodes, and have none in common.
bool ran_elsewhere(const goodput::Attempt& attempt, std::span<const Event> episode) {
  std::set<Name> held;  // Filled when an event first lists nodes.
  for (const Event& event : episode) {
    const auto& stated = job_event_of(event).descriptors;
    if (!stated || stated->nodes.empty()) {
      continue;
    }
    if (held.empty()) {
      held = short_names_held_by(attempt);
    }
    if (std::ranges::any_of(stated->nodes, [&](Name node) { return held.contains(node); })) {
      return false;
    }
  }
  return !held.empty();
}

/// Roughly the time of the job's last event: the start of its newest chunk.
Time last_chunk_of(const View& view, Name cluster, Name job) {
  Time last = kDistantPast;
  kJobEvents.scan_keys(view, kJobEvents.under(cluster, job), [&](Name, ChunkId chunk) {
    last = chunk.value;
    return false;
  });
  return last;
}

}  // namespace

NodeMatch match_node(const View& view, Name cluster, Name node) {
  const Name short_name = short_node_name(node);
  bool is_known = false;
  bool has_other_domain = false;
  bool has_its_domain = false;
  kFullNodeNames.scan(view, kFullNodeNames.under(cluster, short_name),
                      [&](Name, Name full_name, const std::string& how) {
                        is_known = true;
                        if (how != kSeenIndirectly && node != short_name) {
                          (may_be_same_node(node, full_name) ? has_its_domain : has_other_domain) =
                              true;
                        }
                      });
  if (has_its_domain || has_other_domain) {
    return has_its_domain ? NodeMatch::kByDomain : NodeMatch::kNone;
  }
  is_known = is_known || has_rows(view, kNodeStatuses.under(cluster, node)) ||
             (node != short_name && match_node(view, cluster, short_name) != NodeMatch::kNone) ||
             first_start_on(view, cluster, node) != kDistantFuture ||
             has_rows(view, kNodeEvents.under(cluster, node));
  return is_known ? NodeMatch::kByShortName : NodeMatch::kNone;
}

std::vector<std::span<Event>> episodes_of(std::span<Event> events) {
  std::vector<std::span<Event>> episodes;
  std::size_t first = 0;
  Stage stage = Stage::kUnknown;
  for (std::size_t next = 1; next <= events.size(); ++next) {
    const Event& last = events[next - 1];
    const auto* const message = std::get_if<JobMessage>(&last.body);
    stage = message != nullptr ? stage_after(stage, message->event) : stage;
    const auto goes_on = [&](const Event& event) {
      return message == nullptr ? event.full_node_names == last.full_node_names
                                : stage != Stage::kUnknown ||
                                      earliest_time_in(job_event_of(event)) - message->event.time <=
                                          kClockTolerance;
    };
    if (next == events.size() || !goes_on(events[next])) {
      episodes.push_back(events.subspan(first, next - first));
      first = next;
    }
  }
  return episodes;
}

ClusterChooser::ClusterChooser(const View& view, std::vector<std::string> clusters,
                               const Rules& rules)
    : view_(view), clusters_(std::move(clusters)), rules_(rules) {}

bool ClusterChooser::had_job(Name cluster, std::span<const Event> episode) const {
  const Name job = std::get<JobMessage>(episode.front().body).job;
  const TimeRange span = span_of(episode, rules_);
  const auto overlaps = [&](Time from, Time to) { return from <= span.to && span.from <= to; };
  for (const auto& account : load_accounts(view_, {cluster, job})) {
    const goodput::Attempt& attempt = account->attempt;
    const Time from = start_of_wait(attempt);
    const Time until = attempt.end ? attempt.end_time() : attempt.start + rules_.job_expiry;
    const bool is_at_its_time =
        overlaps(from, until) ||
        (!attempt.end && overlaps(from, last_chunk_of(view_, cluster, job) + rules_.job_expiry));
    if (is_at_its_time && !ran_elsewhere(attempt, episode)) {
      return true;
    }
  }
  for (const goodput::Wait& wait : load_waits(view_, {cluster, job})) {
    if (overlaps(wait.from, wait.to)) {
      return true;
    }
  }
  const std::optional head = kJobHeads.get(view_, cluster, job);
  if (head && head->is_queued) {
    return overlaps(head->last_event, head->last_event + rules_.job_expiry);
  }
  return head && head->attempts == 0 && overlaps(head->last_event, head->last_event);
}

const std::vector<int>& ClusterChooser::weights_of(Name node) {
  const auto [entry, is_new] = weights_.try_emplace(std::string{node});
  std::vector<int>& weights = entry->second;
  if (!is_new) {
    return weights;
  }
  for (const std::string& cluster : clusters_) {
    weights.push_back(
        cluster == kDefaultCluster ? 0 : static_cast<int>(match_node(view_, cluster, node)));
  }
  const auto fallback = std::ranges::find(clusters_, kDefaultCluster);
  if (fallback != clusters_.end() &&
      kKeptInDefault.contains(view_, kDefaultCluster, node_subject(short_node_name(node)))) {
    weights[static_cast<std::size_t>(fallback - clusters_.begin())] =
        std::max(std::ranges::max(weights), 1);
  }
  return weights;
}

std::vector<std::string> ClusterChooser::choose(std::span<const Event> episode) {
  const auto* const message = std::get_if<JobMessage>(&episode.front().body);
  if (message != nullptr &&
      kKeptInDefault.contains(view_, kDefaultCluster, job_subject(message->job))) {
    return {std::string{kDefaultCluster}};
  }
  std::set<Name> nodes;
  for (const Event& event : episode) {
    if (message == nullptr || places_its_job(job_event_of(event))) {
      std::ranges::copy(node_names_of(event), std::inserter(nodes, nodes.end()));
    }
  }

  // A cluster that had the job outranks one that only knows its nodes, however many.
  std::vector<std::pair<bool, int>> scores;
  for (std::size_t index = 0; index < clusters_.size(); ++index) {
    const std::string& cluster = clusters_[index];
    scores.emplace_back(
        message != nullptr && cluster != kDefaultCluster && had_job(cluster, episode), 0);
    for (const Name node : nodes) {
      scores.back().second += weights_of(node)[index];
    }
  }
  std::vector<std::string> chosen;
  for (std::size_t index = 0; index < clusters_.size(); ++index) {
    if (scores[index] == std::ranges::max(scores) && scores[index] > std::pair{false, 0}) {
      chosen.push_back(clusters_[index]);
    }
  }
  return chosen;
}

}  // namespace fleetpulse::state
