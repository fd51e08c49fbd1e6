#include "state/fold/listing_fold.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "state/tables/schema.h"

namespace fleetpulse::state {

using goodput::JobListings;

ListingFold::ListingFold(Store& store, std::string cluster)
    : store_(store),
      cluster_(std::move(cluster)),
      has_listed_jobs_(has_rows(store.view(), kJobListings.under(cluster_))) {
  kCompleteLists.scan(store.view(), kCompleteLists.under(cluster_),
                      [&](Name scheduler, Name covers, goodput::ListStamp stamp) {
                        lists_.add(scheduler, covers, stamp);
                      });
}

void ListingFold::add(const JobList& list) {
  const auto stamp = goodput::ListStamp::of(list);
  const bool tells_of_whole = !list.excerpt_of || list.jobs.empty();
  if (tells_of_whole && list.is_complete() && lists_.add(list.scheduler, list.covers, stamp)) {
    kCompleteLists.put(store_, cluster_, list.scheduler, list.covers, stamp);
    has_new_complete_list_ = true;
  }
  for (const ListedJob& entry : list.jobs) {
    Change& change = to_change(entry.job);
    const bool was_running = change.after.running.contains("");
    change.after.add(list, entry);
    change.is_newly_listed |= !was_running && change.after.running.contains("");
  }
}

void ListingFold::add(const std::string& job, const JobEvent& event, Time unsettled_until) {
  if (!goodput::is_scheduler_event(event.type)) {
    if (event.time < unsettled_until) {
      to_change(job);
    }
  } else if (!event.pod.empty() || changes_.contains(job) || stored(job)) {
    to_change(job).after.add(event);
  }
}

void ListingFold::erase_job(std::string_view job) {
  if (stored(job)) {
    kJobListings.erase(store_, cluster_, job);
    kJobsAwaitingList.erase(store_, cluster_, job);
  }
}

void ListingFold::erase_complete_lists() {
  erase_rows(store_, kCompleteLists.under(cluster_));
  lists_ = {};
  kJobListings.scan(store_.view(), kJobListings.under(cluster_),
                    [&](Name job, const JobListings& listed) {
                      if (!listed.running.empty() || listed.waiting) {
                        to_change(job);
                      }
                    });
}

std::optional<JobListings> ListingFold::stored(std::string_view job) const {
  return has_listed_jobs_ ? kJobListings.get(store_.view(), cluster_, job) : std::nullopt;
}

ListingFold::Change& ListingFold::to_change(std::string_view job) {
  const auto [change, is_new] = changes_.try_emplace(std::string{job});
  if (is_new) {
    change->second.after = change->second.before = stored(job).value_or(JobListings{});
  }
  return change->second;
}

void ListingFold::fold(const Visitor& visit) {
  if (std::exchange(has_new_complete_list_, false)) {
    kJobsAwaitingList.scan_keys(store_.view(), kJobsAwaitingList.under(cluster_),
                                [&](Name job) { to_change(job); });
  }
  for (auto& entry : std::exchange(changes_, {})) {
    const std::string& job = entry.first;
    Change& change = entry.second;
    const JobListings::Walk walk_back = [&](Time from, const auto& visit_event) {
      kJobEvents.scan(store_.view(), kJobEvents.starting_at(ChunkId{from}, cluster_, job),
                      [&](Name, ChunkId, const std::vector<JobEvent>& events) {
                        return std::ranges::all_of(events | std::views::reverse,
                                                   std::cref(visit_event));
                      });
    };
    if (change.is_newly_listed) {
      change.after.drop_ended(walk_back);
    }
    change.after.infer(job, lists_, walk_back);
    if (change.after != change.before) {
      store(job, change);
      visit(job, change.before, change.after);
    }
  }
}

void ListingFold::store(const std::string& job, const Change& change) {
  has_listed_jobs_ = true;
  if (change.after == JobListings{}) {
    kJobListings.erase(store_, cluster_, job);
  } else {
    kJobListings.put(store_, cluster_, job, change.after);
  }
  if (change.after.awaits_list && !change.before.awaits_list) {
    kJobsAwaitingList.put(store_, cluster_, job, {});
  } else if (change.before.awaits_list && !change.after.awaits_list) {
    kJobsAwaitingList.erase(store_, cluster_, job);
  }
}

}  // namespace fleetpulse::state
