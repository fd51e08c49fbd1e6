#include "answers/reliability/interruption_digest.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>

#include "state/fold/memo.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using reliability::Cause;
using reliability::kCrashLoopGap;

/// The digests of whole days are cached for lists this short, which reports and scrapes ask for.
constexpr std::size_t kLongestCachedList = 5;
constexpr Duration kOldestCachedDay = 45 * kDay;

bool matches(const JobInterruption& stop, const IncidentFilter& filter) {
  const auto& failure = stop.interruption.failure;
  return (!filter.job || *filter.job == stop.job) &&
         (!filter.node || *filter.node == stop.node() ||
          (failure && *filter.node == failure->node)) &&
         (!filter.only_infrastructure || stop.interruption.infrastructure);
}

/// Builds a digest from interruptions in time order. To bound memory, each is held only while a
/// later one could form a crash loop with it.
class Digester {
 public:
  Digester(TimeRange range, std::size_t limit, IncidentOrder order)
      : range_(range), limit_(limit), order_(order) {}

  void add(StoppedJob&& stopped) {
    const Time time = stopped.stop.interruption.time;
    settle_before(time - kCrashLoopGap);
    Entry entry{std::move(stopped), added_++};
    if (!reliability::concerns_only_its_job(symptom_of(entry.stopped.stop))) {
      kept_.push_back(std::move(entry));
      return;
    }
    entry.may_join = time - range_.from <= kCrashLoopGap || range_.to - time <= kCrashLoopGap;
    Entry& open = open_.emplace_back(std::move(entry));
    if (const auto earlier = latest_.find(crash_loop_of(open)); earlier != latest_.end()) {
      open.may_join = earlier->second->may_join = true;
      latest_.erase(earlier);
    }
    latest_.emplace(crash_loop_of(open), &open);
  }

  InterruptionDigest finish() && {
    settle_before(kDistantFuture);
    std::ranges::move(greatest_, std::back_inserter(kept_));
    std::ranges::sort(kept_, {}, &Entry::position);
    digest_.kept.reserve(kept_.size());
    for (Entry& entry : kept_) {
      digest_.kept.push_back(std::move(entry.stopped));
    }
    return std::move(digest_);
  }

 private:
  struct Entry {
    StoppedJob stopped;
    std::int64_t position = 0;
    bool may_join = false;  ///< May be part of a crash loop, also across an end of the range.
  };
  using CrashLoop = std::pair<std::string_view, Cause>;

  static CrashLoop crash_loop_of(const Entry& entry) {
    return {entry.stopped.stop.job, entry.stopped.stop.interruption.cause};
  }

  void settle_before(Time time) {
    for (; !open_.empty() && open_.front().stopped.stop.interruption.time < time;
         open_.pop_front()) {
      Entry& oldest = open_.front();
      if (const auto latest = latest_.find(crash_loop_of(oldest)); latest->second == &oldest) {
        latest_.erase(latest);
      }
      if (oldest.may_join) {
        kept_.push_back(std::move(oldest));
      } else {
        rank(std::move(oldest));
      }
    }
  }

  /// Keeps `entry`, an incident by itself, if it is among the `limit_` greatest. Sums the rest.
  void rank(Entry&& entry) {
    const auto rank_in_list = [this](const Entry& each) {
      return std::pair{rank_of(each.stopped.waste, each.stopped.stop.interruption.time, order_),
                       -each.position};
    };
    if (greatest_.size() == limit_) {
      if (greatest_.empty() || rank_in_list(entry) < rank_in_list(greatest_.front())) {
        sum(entry);
        return;
      }
      std::ranges::pop_heap(greatest_, std::greater{}, rank_in_list);
      sum(greatest_.back());
      greatest_.pop_back();
    }
    greatest_.push_back(std::move(entry));
    std::ranges::push_heap(greatest_, std::greater{}, rank_in_list);
  }

  void sum(const Entry& entry) {
    const Cause cause = entry.stopped.stop.interruption.cause;
    digest_.summed[cause] += {cause, 1, 1, entry.stopped.waste};
  }

  const TimeRange range_;
  const std::size_t limit_;
  const IncidentOrder order_;
  std::int64_t added_ = 0;
  std::deque<Entry> open_;
  absl::flat_hash_map<CrashLoop, Entry*> latest_;  // Keys and values point into open_.
  std::vector<Entry> greatest_;                    // A heap, with the least in front.
  std::vector<Entry> kept_;
  InterruptionDigest digest_;
};

InterruptionDigest digest_of(const state::Snapshot& snapshot, const std::string& cluster,
                             TimeRange range, std::size_t limit, const IncidentFilter& filter) {
  Digester digester{range, limit, filter.order};
  visit_interruptions(snapshot, cluster, range, [&](JobInterruption&& stop) {
    // An interruption that can join others may end up in an incident of the wanted cause.
    const bool is_of_another_cause = filter.cause && *filter.cause != stop.interruption.cause &&
                                     reliability::concerns_only_its_job(symptom_of(stop));
    if (matches(stop, filter) && !is_of_another_cause) {
      const reliability::Waste waste = waste_of(stop, *snapshot.site, cluster);
      digester.add({std::move(stop), waste});
    }
  });
  return std::move(digester).finish();
}

}  // namespace

std::vector<std::shared_ptr<const InterruptionDigest>> digest_interruptions(
    const state::Snapshot& snapshot, const std::string& cluster, const Selection& selection,
    const IncidentFilter& filter) {
  const TimeRange range = selection.range;
  const std::size_t limit = std::max(selection.limit, kLongestCachedList);
  const bool is_usual = limit == kLongestCachedList && filter == IncidentFilter{};
  std::vector<std::pair<Time, std::uint64_t>> revisions;
  state::kInterruptionRevisions.scan(
      snapshot.store,
      state::kInterruptionRevisions.during(cluster, {floor_to(range.from, kDay), range.to}),
      [&](Time day, std::uint64_t revision) { revisions.emplace_back(day, revision); });

  std::vector<std::shared_ptr<const InterruptionDigest>> digests;
  for (const auto& [day, revision] : revisions) {
    const TimeRange part{std::max(day, range.from), std::min(day + kDay, range.to)};
    const auto work_out = [&] { return digest_of(snapshot, cluster, part, limit, filter); };
    const bool is_cached =
        is_usual && part.to - part.from == kDay && snapshot.now - day <= kOldestCachedDay;
    digests.push_back(is_cached
                          ? snapshot.memo->at_revision(
                                "interruptions " + format_time(day) + cluster, revision, work_out)
                          : std::make_shared<const InterruptionDigest>(work_out()));
  }
  return digests;
}

}  // namespace fleetpulse::answers
