#include "state/tables/outlines.h"

#include <algorithm>
#include <utility>

#include "models/goodput/allocation.h"
#include "models/team_path.h"
#include "state/tables/accounts.h"
#include "state/tables/codec.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {

template <>
inline constexpr auto kFields<AttemptOutline> = std::tuple{
    &AttemptOutline::end,       &AttemptOutline::length,    &AttemptOutline::waited,
    &AttemptOutline::gpus,      &AttemptOutline::kind,      &AttemptOutline::priority,
    &AttemptOutline::state,     &AttemptOutline::index,     &AttemptOutline::is_only_wait,
    &AttemptOutline::has_marks, &AttemptOutline::is_resized};

template <>
inline constexpr auto kFields<JobOutline> =
    std::tuple{&JobOutline::last_event, &JobOutline::state, &JobOutline::gpus, &JobOutline::user};

template <>
inline constexpr auto kFields<RunOutline> =
    std::tuple{&RunOutline::allocated, &RunOutline::members, &RunOutline::from, &RunOutline::to};

namespace {

template <class Outline>
std::string record_of(const Outline& outline) {
  std::string record;
  Writer{record}.write(outline);
  return record;
}

/// The list that holds an account's outline, and its record. Both are empty if it has none.
std::pair<std::string, std::string> place_outline(JobKey key, std::size_t index,
                                                  const goodput::Account* account) {
  if (account == nullptr || !account->attempt.end || !account->attempt.has_gpus()) {
    return {};
  }
  const goodput::Attempt& attempt = account->attempt;
  const Descriptors& job = attempt.descriptors;
  const double gpus = attempt.sizes.front().gpus;
  AttemptOutline outline{
      .end = attempt.end_time(),
      .length = attempt.end_time() - attempt.start,
      .gpus = gpus,
      .kind = job.kind,
      .priority = job.priority,
      .state = attempt.end->state,
      .index = static_cast<std::int64_t>(index),
      .is_only_wait = account->is_only_wait,
      .has_marks = attempt.has_marks(),
      .is_resized = attempt.sizes.size() > 1 || (attempt.is_of_pods && job.gpus != gpus)};
  if (attempt.waiting_since) {
    outline.waited = attempt.start - *attempt.waiting_since;
  }
  return {kAttemptOutlines.under(key.cluster, floor_to(outline.end, kDay), Name{job.team}).from,
          record_of(outline)};
}

std::string list_of_job(Name cluster, const JobHead& head) {
  const Descending<Time> day{floor_to(head.last_event, kDay)};
  return kJobOutlines.under(cluster, Name{head.team}, day).from;
}

void add_to_run(Store& store, Name cluster, Name run, const RunOutline& change) {
  const RunOutline before = kRunOutlines.get_or_default(store.view(), cluster, run);
  const RunOutline after{before.allocated + change.allocated, before.members + change.members,
                         std::min(before.from, change.from), std::max(before.to, change.to)};
  if (before.members > 0) {
    kRunsBySize.erase(store, cluster, {size_key_of(before.allocated)}, run);
  }
  if (after.members > 0) {
    kRunsBySize.put(store, cluster, {size_key_of(after.allocated)}, run, {after.from, after.to});
    kRunOutlines.put(store, cluster, run, after);
  } else {
    kRunOutlines.erase(store, cluster, run);
  }
}

}  // namespace

template <>
std::string encode(const RunOutline& value) {
  return record_of(value);
}

template <>
RunOutline decode(std::string_view bytes) {
  return Parser{bytes}.read<RunOutline>();
}

void PendingOutlines::replace(JobKey key, std::size_t index, const goodput::Account* before,
                              const goodput::Account* after) {
  count_in_run(key, before, -1);
  count_in_run(key, after, 1);
  auto removed = place_outline(key, index, before);
  auto added = place_outline(key, index, after);
  if (removed == added) {
    return;
  }
  if (!removed.first.empty()) {
    lists_.remove(std::move(removed.first), key.job, removed.second);
  }
  if (!added.first.empty()) {
    lists_.add(std::move(added.first), key.job, added.second);
  }
}

void PendingOutlines::count_in_run(JobKey key, const goodput::Account* account, int sign) {
  if (account == nullptr || !account->attempt.end || account->attempt.descriptors.run.empty()) {
    return;
  }
  const goodput::Attempt& attempt = account->attempt;
  RunOutline& run = runs_[attempt.descriptors.run];
  run.allocated += sign * goodput::allocated_to(attempt);
  run.members += sign;
  run.from = std::min(run.from, start_of_wait(attempt));
  run.to = std::max(run.to, attempt.end_time());
  if (account->is_only_wait) {
    std::string list = kWaitsByRun.under(key.cluster, Name{attempt.descriptors.run}).from;
    if (sign > 0) {
      lists_.add(std::move(list), key.job, {});
    } else {
      lists_.remove(std::move(list), key.job);
    }
  }
}

void PendingOutlines::remove_head(const View& view, JobKey key) {
  if (const auto stored = kJobHeads.get(view, key.cluster, key.job); stored && stored->end_state) {
    lists_.remove(list_of_job(key.cluster, *stored), key.job);
  }
}

void PendingOutlines::add_head(JobKey key, const JobHead& head, const goodput::Accounts& accounts) {
  const Descriptors& next = head.for_next_attempt;
  const Descriptors& latest = accounts.empty() ? next : accounts.back()->attempt.descriptors;
  const JobOutline outline{head.last_event, head.end_state.value(),
                           next.gpus.value_or(latest.gpus.value_or(0)),
                           next.user.empty() ? latest.user : next.user};
  lists_.add(list_of_job(key.cluster, head), key.job, record_of(outline));
}

void PendingOutlines::flush(Store& store, Name cluster) {
  lists_.flush(store);
  for (const auto& [run, change] : std::exchange(runs_, {})) {
    add_to_run(store, cluster, run, change);
  }
}

void visit_attempt_outlines(const View& view, Name cluster, TimeRange range,
                            const std::function<void(Name, Name, const AttemptOutline&)>& visit) {
  const KeyRange rows = kAttemptOutlines.starting_at(floor_to(range.from, kDay), cluster);
  view.scan(rows.from, rows.to, [&](std::string_view key, std::string_view row) {
    const Name team = std::get<Name>(kAttemptOutlines.parts_of(key));
    for_each_packed(row, [&](Name job, std::string_view record) {
      const auto outline = Parser{record}.read<AttemptOutline>();
      const Duration waited = std::max(outline.waited.value_or(Duration{0}), Duration{0});
      if (outline.end >= range.from && outline.start() - waited < range.to) {
        visit(team, job, outline);
      }
    });
    return true;
  });
}

void visit_job_outlines(const View& view, Name cluster, const std::optional<std::string>& team,
                        const std::function<bool(Time)>& is_too_old,
                        const std::function<void(Name, const JobOutline&)>& visit) {
  KeyRange rows = kJobOutlines.under(cluster);
  if (team) {
    // '0' is the letter after '/'.
    rows = {kJobOutlines.under(cluster, Name{*team}).from,
            kJobOutlines.under(cluster, Name{*team + '0'}).from};
  }
  for (std::string from = rows.from; !from.empty();) {
    view.scan(std::exchange(from, {}), rows.to, [&](std::string_view key, std::string_view row) {
      const auto [its_team, day, number] = kJobOutlines.parts_of(key);
      if ((team && !is_within_team(its_team, *team)) || is_too_old(day.value + kDay)) {
        from = kJobOutlines.under(cluster, its_team).to;
        return false;
      }
      for_each_packed(row, [&](Name job, std::string_view record) {
        visit(job, Parser{record}.read<JobOutline>());
      });
      return true;
    });
  }
}

std::vector<std::string> jobs_of_run(const View& view, Name cluster, Name run, Time from) {
  std::vector<std::string> jobs;
  kAttemptsByRun.scan(view, kAttemptsByRun.under(cluster, run),
                      [&](Name, Name job, AttemptIndex, const RunLink& row) {
                        if (row.link.end >= from) {
                          jobs.emplace_back(job);
                        }
                      });
  const KeyRange waits = kWaitsByRun.under(cluster, run);
  view.scan(waits.from, waits.to, [&](std::string_view, std::string_view row) {
    for_each_packed(row, [&](Name job, std::string_view) { jobs.emplace_back(job); });
    return true;
  });
  std::ranges::sort(jobs);
  jobs.erase(std::ranges::unique(jobs).begin(), jobs.end());
  return jobs;
}

}  // namespace fleetpulse::state
