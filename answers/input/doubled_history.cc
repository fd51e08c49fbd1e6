#include "answers/input/doubled_history.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "answers/text.h"
#include "state/fold/unassigned_events.h"
#include "state/history/facts.h"
#include "state/tables/accounts.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

constexpr std::size_t kSampledEnds = 2000;
constexpr Duration kQuarterHour = 15 * kMinute;
/// A job that recurs each day is no shifted copy of itself.
constexpr Duration kLongestShift = kDay - kQuarterHour;
/// Fewer may be chance, or requeued jobs that ran to the same limit.
constexpr std::int64_t kFewestDoubledJobs = 3;
constexpr std::int64_t kKnownJobsPerDoubled = 10;

/// A stored attempt that an imported end would count again.
struct Twin {
  std::string cluster;
  bool is_in_other_cluster = false;
  Duration shift{0};  ///< How much later the imported one is.

  auto operator<=>(const Twin&) const = default;
};

/// Events that name no cluster join the one that has their job.
bool would_share_cluster(const state::View& store, const Event& end, const std::string& cluster) {
  const std::string& job = std::get<JobMessage>(end.body).job;
  return end.cluster == cluster || state::lacks_cluster(end) ||
         (cluster == kDefaultCluster &&
          !state::kKeptInDefault.contains(store, cluster, state::job_subject(job)));
}

struct Match {
  bool is_id_known = false;
  std::optional<Twin> twin;
};

Match match_end(const state::Snapshot& snapshot, const Event& end) {
  const auto& [job, event] = std::get<JobMessage>(end.body);
  Match match;
  for (const auto& [cluster, unused] : snapshot.clusters) {
    if (!state::kJobHeads.contains(snapshot.store, cluster, job)) {
      continue;
    }
    match.is_id_known = true;
    const bool is_other = !would_share_cluster(snapshot.store, end, cluster);
    for (const auto& account : state::load_accounts(snapshot.store, {cluster, job})) {
      const goodput::Attempt& attempt = account->attempt;
      const Duration shift = event.time - attempt.end_time();
      if (shift == Duration::zero() && !is_other) {
        return {.is_id_known = true};  // A duplicate, which merges.
      }
      if (std::chrono::abs(shift) <= kLongestShift && shift % kQuarterHour == Duration::zero() &&
          event.started.value_or(attempt.start + shift) == attempt.start + shift) {
        match.twin = {cluster, is_other, shift};
      }
    }
  }
  return match;
}

/// The import that brought most of the stored twins, if any did.
std::optional<std::string> import_of(const state::View& store, const Twin& twin,
                                     const std::vector<const JobMessage*>& ends) {
  std::map<std::string, int> counts;
  for (const JobMessage* const end : ends) {
    const Time hour = floor_to(end->event.time - twin.shift, kHour);
    state::kReports.scan_keys(
        store,
        state::report_rows(twin.cluster, state::FactKind::kJob, end->job, {hour, hour + kHour}),
        [&](std::int64_t, state::Name, Time, state::Name sender) {
          ++counts[std::string{sender}];
        });
  }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  return most == counts.end() || most->first.empty() ? std::nullopt : std::optional{most->first};
}

/// The revision that events need to be stored again once the twins are erased.
std::int64_t revision_above(const state::View& store, const Twin& twin,
                            const std::vector<const JobMessage*>& ends) {
  const state::NodeNames names(store, twin.cluster);
  std::int64_t highest = 0;
  for (const JobMessage* const end : ends) {
    for (const Event& event : names.events_of_job(end->job)) {
      highest = std::max(highest, revision_of(event));
    }
  }
  return highest + 1;
}

/// As a shell takes it.
std::string shell_word(const std::string& name) {
  const bool is_plain = std::ranges::all_of(name, [](char byte) {
    return absl::ascii_isalnum(byte) || byte == '-' || byte == '_' || byte == '.';
  });
  return is_plain ? name : "'" + absl::StrReplaceAll(name, {{"'", "'\\''"}}) + "'";
}

std::string explain_twins(const state::View& store, const Twin& twin,
                          const std::vector<const JobMessage*>& ends) {
  const auto minutes = std::chrono::abs(twin.shift) / kMinute;
  const std::string cluster = shell_word(twin.cluster);
  std::string where = "in cluster " + cluster;
  std::string cause = "under the wrong cluster";
  std::string option = "--cluster " + cluster;
  if (minutes > 0) {
    where += fmt::format(", {}:{:02} hours {}", minutes / 60, minutes % 60,
                         twin.shift > Duration::zero() ? "earlier" : "later");
    cause = "in the wrong time zone" + (twin.is_in_other_cluster ? " and " + cause : "");
    option = "the right --time-zone" + (twin.is_in_other_cluster ? " and " + option : "");
  }
  const std::optional earlier = import_of(store, twin, ends);
  return fmt::format(
      "such as job {}, are already {}. One of the two copies was probably read {}. If it is this "
      "one, give {}. If it is the stored one, first run {}",
      quote(ends.front()->job), where, cause, option,
      earlier ? fmt::format("`fleetpulse undo {}`", shell_word(*earlier))
              : fmt::format("`fleetpulse erase --cluster {} --from TIME --to TIME`, and then give "
                            "this import --revision {}",
                            cluster, revision_above(store, twin, ends)));
}

}  // namespace

void JobEndSample::add(const Event& event) {
  const auto* const message = std::get_if<JobMessage>(&event.body);
  if (message == nullptr || (message->event.type != JobEventType::kEnded &&
                             message->event.type != JobEventType::kPodEnded)) {
    return;
  }
  const auto& [job, end] = *message;
  const std::uint32_t hash = hash_of_job(job);
  if (ends_.size() == kSampledEnds && hash > std::get<0>(ends_.rbegin()->first)) {
    return;
  }
  const Event bare{
      event.cluster,
      JobMessage{job, {.type = JobEventType::kEnded, .time = end.time, .started = end.started}},
      event.says_default};
  Event& kept = ends_.try_emplace({hash, event.cluster, job}, bare).first->second;
  if (time_of(kept) < end.time) {
    kept = bare;
  }
  if (ends_.size() > kSampledEnds) {
    ends_.erase(std::prev(ends_.end()));
  }
}

std::optional<std::string> find_doubled_history(const state::Snapshot& snapshot,
                                                const JobEndSample& sample) {
  std::int64_t known = 0;
  std::int64_t doubled = 0;
  std::map<Twin, std::vector<const JobMessage*>> twins;
  for (const auto& [key, end] : sample.ends()) {
    const Match match = match_end(snapshot, end);
    known += match.is_id_known ? 1 : 0;
    if (match.twin) {
      ++doubled;
      twins[*match.twin].push_back(&std::get<JobMessage>(end.body));
    }
  }
  if (doubled < kFewestDoubledJobs || doubled * kKnownJobsPerDoubled < known) {
    return std::nullopt;
  }
  const auto commonest =
      std::ranges::max_element(twins, {}, [](const auto& each) { return each.second.size(); });
  return fmt::format(
      "nothing was imported, since it would count jobs twice: {} of the {} checked, {}. --force "
      "imports it anyway",
      number(static_cast<double>(doubled)), count_of(std::ssize(sample.ends()), "job"),
      explain_twins(snapshot.store, commonest->first, commonest->second));
}

}  // namespace fleetpulse::answers
