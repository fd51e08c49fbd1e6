#include "state/history/job_owners.h"

#include <algorithm>
#include <iterator>

#include "state/tables/accounts.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {

JobOwners::JobOwners(const View& view, JobKey key) {
  for (const auto& account : load_accounts(view, key)) {
    add(account->attempt.start, account->attempt.descriptors.user);
  }
  if (const std::optional head = kJobHeads.get(view, key.cluster, key.job)) {
    add(head->last_event, head->for_next_attempt.user);
  }
}

void JobOwners::add(Time from, Name user) {
  if (!user.empty()) {
    users_.try_emplace(from, user);
  }
}

void JobOwners::add(const JobEvent& event) {
  add(event.started.value_or(event.time), user_of(event));
}

bool JobOwners::has_any_of(const ErasedUsers& users) const {
  return std::ranges::any_of(users_, [&](const auto& each) { return users.includes(each.second); });
}

bool JobOwners::is_erased(Name stated, Time time, const ErasedUsers& users) const {
  if (!stated.empty() || users_.empty()) {
    return users.includes(stated);
  }
  const auto later = users_.upper_bound(time);
  return users.includes((later == users_.begin() ? later : std::prev(later))->second);
}

bool JobOwners::mask(JobEvent& event, const ErasedUsers& users) const {
  return is_erased(user_of(event), event.time, users) && users.mask_own(event);
}

}  // namespace fleetpulse::state
