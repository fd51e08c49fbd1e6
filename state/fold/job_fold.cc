#include "state/fold/job_fold.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ranges>
#include <utility>

#include "models/goodput/allocation.h"
#include "models/goodput/revision.h"
#include "state/tables/accounts.h"
#include "state/tables/schema.h"
#include "state/tables/waits.h"

namespace fleetpulse::state {
namespace {

using goodput::Account;
using goodput::Amendment;
using goodput::Slice;
using Sign = goodput::Ledger::Sign;

/// The observer is told of a running job's rate again when it has changed by this fraction.
constexpr double kNoticeableRateChange = 0.02;
/// This many node names take about as much memory as one attempt.
constexpr std::size_t kNodesPerOpenAttempt = 32;

std::size_t nodes_held_by(const goodput::Attempt& attempt) {
  std::size_t nodes = 0;
  for (const goodput::Placement& placement : attempt.placements) {
    nodes += placement.nodes.size();
  }
  return nodes;
}

/// A job with no start and no end counts as queued, even if its submission was never seen.
bool is_queued(const goodput::TimelineReader& reader) {
  return !reader.is_running() && (reader.submitted || !reader.last_end_state);
}

void note_run_changes(const Amendment& amendment, std::set<std::string>& changed_runs) {
  const Account* const before = amendment.before.get();
  const Account* const after = amendment.after.get();
  if (before != nullptr && after != nullptr &&
      before->attempt.descriptors.run == after->attempt.descriptors.run &&
      goodput::link_of(before->attempt) == goodput::link_of(after->attempt)) {
    return;
  }
  for (const Account* account : {before, after}) {
    if (account != nullptr && !account->attempt.descriptors.run.empty()) {
      changed_runs.insert(account->attempt.descriptors.run);
    }
  }
}

/// Counts the ends that the amendments add, but not those that they only move. Inferred ends are
/// left out: they may be taken back, and a counter must not fall.
void count_new_ends(std::span<const Amendment> amendments, ClusterCounters& counters) {
  EnumMap<EndState, std::int64_t> added;
  const auto count = [&](const Account* account, int sign) {
    if (account != nullptr && account->attempt.end && account->attempt.has_gpus() &&
        account->attempt.end->reason != goodput::kUnlistedReason) {
      added[account->attempt.end->state] += sign;
    }
  };
  for (const Amendment& amendment : amendments) {
    count(amendment.before.get(), -1);
    count(amendment.after.get(), 1);
  }
  for (const EndState state : all_values<EndState>()) {
    counters.attempts_ended[state] += std::max<std::int64_t>(added[state], 0);
  }
}

void note_new_sample(JobKey key, const Amendment& amendment,
                     std::vector<throughput::Sample>& samples) {
  std::optional after = final_sample_of(key, amendment.after.get());
  if (after && after != final_sample_of(key, amendment.before.get())) {
    samples.push_back(*std::move(after));
  }
}

}  // namespace

JobFold::JobFold(std::string_view job, const FoldContext& context)
    : JobFold(job, context, kJobHeads.contains(context.store.view(), context.cluster, job)) {}

JobFold::JobFold(std::string_view job, const FoldContext& context, bool is_known)
    : job_(job),
      timeline_(is_known ? JobTimeline{context.store.view(), key(context), context.rules}
                         : JobTimeline{context.store.view(), key(context)}) {
  if (is_known) {
    accounts_ = load_accounts(context.store.view(), key(context));
    last_event_ = timeline_.reader().read_until;
    first_event_ = accounts_.empty() ? last_event_ : accounts_.front()->attempt.start;
    is_listed_as_queued_ = is_queued(timeline_.reader());
    may_have_outline_ = true;
    measure_ended_attempts(context);
    update_running();
  }
}

std::optional<Time> JobFold::seal_covering(const JobEvent& event, const FoldContext& context) {
  return timeline_.is_sealed(event, context.store.view(), key(context), context.rules)
             ? std::optional{timeline_.sealed_until()}
             : std::nullopt;
}

std::size_t JobFold::add(JobEvent&& event) {
  Duration reach = event.time - earliest_time_in(event);
  if (!event.started && first_event_ <= last_event_) {
    reach += std::clamp(std::max(first_event_ - event.time, event.time - last_event_),
                        Duration::zero(), goodput::kLongestSilence);
  }
  first_event_ = std::min(first_event_, event.started.value_or(event.time));
  last_event_ = std::max(last_event_, event.time);

  auto rows = static_cast<std::size_t>(reach / kHour);
  // Most producers repeat their descriptors. Sharing one copy keeps a batch in the CPU cache.
  if (event.descriptors && last_descriptors_ && *event.descriptors == *last_descriptors_) {
    event.descriptors = last_descriptors_;
  } else if (event.descriptors) {
    last_descriptors_ = event.descriptors;
    rows += event.descriptors->nodes.size();
  }
  if (event.type == JobEventType::kEnded && running_) {
    rows += nodes_held_by(running_->account->attempt);
  }
  pending_.push_back(std::move(event));
  return rows;
}

void JobFold::add(std::span<const BareProgress> reports) {
  if (reports.empty()) {
    return;
  }
  last_event_ = std::max(last_event_, reports.back().time);
  // Merging by time now usually leaves the timeline nothing to sort.
  std::vector<JobEvent> others = std::exchange(pending_, {});
  pending_.reserve(others.size() + reports.size());
  auto other = others.begin();
  for (const BareProgress& report : reports) {
    for (; other != others.end() && other->time < report.time; ++other) {
      pending_.push_back(std::move(*other));
    }
    report.copy_to(pending_.emplace_back());
  }
  std::move(other, others.end(), std::back_inserter(pending_));
}

std::size_t JobFold::open_weight() const {
  return running_ ? 1 + nodes_held_by(running_->account->attempt) / kNodesPerOpenAttempt : 0;
}

void JobFold::judge_again_from(std::size_t attempt) {
  judge_from_ = std::min(judge_from_.value_or(attempt), attempt);
}

void JobFold::fold(FoldContext& context) {
  const bool was_presumed_ended = timeline_.reader().is_running() && !is_running();
  JobTimeline::Change change =
      timeline_.add(std::exchange(pending_, {}), std::exchange(retracted_, {}), context.store,
                    key(context), context.rules);
  change.reading.latest_changed |= was_presumed_ended;
  book(change.withdrawn, Sign::kTakeBack, context);
  book(change.withdrawn_waits, Sign::kTakeBack, context);
  book(change.reading.waits, Sign::kAdd, context);
  if (change.reading.latest_changed || judge_from_) {
    settle(change, context);
  }
  book(change.reading.slices, Sign::kAdd, context);
  index_interruptions(context);

  if (change.reading.latest_changed || !timeline_.reader().is_running()) {
    write_head(context);
    index_size(context);
  }
  update_running();
  report_throughput(context);
}

void JobFold::note(const goodput::JobListings& listed) {
  unsettled_until_ = listed.unsettled_until;
  if (std::exchange(last_listed_, listed.last_running) != last_listed_) {
    update_running();
  }
}

void JobFold::replace_inferred(std::span<const JobEvent> before, std::span<const JobEvent> after) {
  const auto copy_missing = [&](auto events, auto others, std::vector<JobEvent>& into) {
    std::ranges::copy_if(events, std::back_inserter(into), [&](const JobEvent& event) {
      return event.time > timeline_.sealed_until() &&
             std::ranges::none_of(others, [&](const JobEvent& other) {
               return goodput::identity(other) == goodput::identity(event);
             });
    });
  };
  copy_missing(before, after, retracted_);
  copy_missing(after, before, pending_);
}

void JobFold::settle(JobTimeline::Change& change, FoldContext& context) {
  const std::size_t first =
      std::min(std::exchange(judge_from_, {}).value_or(change.first_attempt), change.first_attempt);
  std::vector<goodput::Attempt> attempts;
  for (std::size_t index = first; index < change.first_attempt; ++index) {
    attempts.push_back(accounts_[index]->attempt);
  }
  std::ranges::move(change.reading.finished, std::back_inserter(attempts));
  if (timeline_.reader().latest) {
    attempts.push_back(timeline_.reader().latest_attempt(context.rules));
  }
  amend(goodput::settle(accounts_, first, std::move(attempts), context.faults, context.feed_outages,
                        context.rules),
        change.kept_until, context);
}

void JobFold::cut_by_run(std::span<const RunCut> cuts, FoldContext& context) {
  std::vector<Amendment> amendments;
  for (const auto& [attempt, cut] : cuts | std::views::reverse) {
    amendments.push_back(goodput::cut_by_run(accounts_, attempt, cut));
  }
  amend(amendments, kDistantFuture, context);
  index_interruptions(context);
  update_running();
}

std::size_t JobFold::seal(Time horizon, FoldContext& context) {
  const auto [events, withdrawn, thinned] =
      timeline_.seal(horizon, accounts_, context.store, key(context));
  if (events > 0) {
    book(withdrawn, Sign::kTakeBack, context);
    book(thinned, Sign::kAdd, context);
    index_interruptions(context);
    write_head(context);
  }
  return events;
}

void JobFold::presume_ended(FoldContext& context) {
  const Time time = running_->silent_from(context.rules);
  goodput::Attempt attempt = accounts_.back()->attempt;
  attempt.end = goodput::Ending{.stop = {.time = time, .until = time},
                                .reason = "long silent",
                                .tail = running_->tail(time, context.rules, {}),
                                .is_presumed = true};
  amend(goodput::settle(accounts_, accounts_.size() - 1, {std::move(attempt)}, context.faults,
                        context.feed_outages, context.rules),
        kDistantFuture, context);
  index_interruptions(context);
  write_head(context);
  index_size(context);
  update_running();
}

void JobFold::book(std::span<const goodput::Wait> waits, Sign sign, FoldContext& context) {
  for (const goodput::Wait& wait : waits) {
    const Account account = goodput::account_of(wait);
    context.totals.ledgers(account).book(account, sign);
    context.outlines.replace(key(context), 0, sign == Sign::kAdd ? nullptr : &account,
                             sign == Sign::kAdd ? &account : nullptr);
  }
}

void JobFold::erase(FoldContext& context) {
  std::vector<Slice> slices;
  walk_slices_back(context.store.view(), key(context), [&](const Slice& slice) {
    slices.push_back(slice);
    return true;
  });
  std::ranges::reverse(slices);
  book(slices, Sign::kTakeBack, context);
  if (timeline_.waits() > 0) {
    const std::vector waits = load_waits(context.store.view(), key(context));
    book(waits, Sign::kTakeBack, context);
    replace_waits(context.store, key(context), 0, waits, {});
  }
  amend(goodput::settle(accounts_, 0, {}, context.faults, context.feed_outages, context.rules),
        kDistantPast, context);
  index_interruptions(context);
  if (size_key_) {
    kJobsBySize.erase(context.store, context.cluster, {*size_key_}, job_);
  }
  const auto erase_from = [&](const auto& table) {
    erase_rows(context.store, table.under(context.cluster, Name{job_}));
  };
  erase_from(kJobEvents);
  if (!slices.empty()) {
    erase_from(kSlices);
  }
  if (timeline_.is_worth_sealing()) {  // A shorter job has one chunk, which needs no reader.
    erase_from(kJobReaders);
  }
  if (is_listed_as_queued_) {
    kQueuedJobs.erase(context.store, context.cluster, job_);
  }
  context.outlines.remove_head(context.store.view(), key(context));
  kJobHeads.erase(context.store, context.cluster, job_);
}

void JobFold::book(std::span<const Slice> slices, Sign sign, FoldContext& context) {
  indexer_.note(slices, accounts_);
  const Account* account = nullptr;
  Ledgers ledgers{};
  for (const Slice& slice : slices) {
    const Account* const owner = accounts_[goodput::account_at(accounts_, slice.from)].get();
    if (std::exchange(account, owner) != owner) {
      ledgers = context.totals.ledgers(*account);
    }
    ledgers.book(slice, *account, sign);
  }
}

void JobFold::amend(std::span<const Amendment> amendments, Time slices_until,
                    FoldContext& context) {
  rebook_slices(amendments, slices_until, context);
  count_new_ends(amendments, context.counters);
  for (const Amendment& amendment : amendments) {
    if (amendment.before) {
      context.totals.ledgers(*amendment.before).book(*amendment.before, Sign::kTakeBack);
    }
    if (amendment.after) {
      context.totals.ledgers(*amendment.after).book(*amendment.after);
    }
    store_amendment(context.store, key(context), amendment);
    context.outlines.replace(key(context), amendment.index, amendment.before.get(),
                             amendment.after.get());
    indexer_.note(amendment, context.store, key(context));
    context.fault_indexer.note(amendment);
    note_run_changes(amendment, context.changed_runs);
    if (context.amendments) {
      context.amendments->emplace_back(job_, amendment);
    }
    note_new_sample(key(context), amendment, context.finished_samples);
  }
}

/// Moves the slices that end by `slices_until` from their old accounts to the new ones, walking
/// back only as far as there is a difference.
void JobFold::rebook_slices(std::span<const Amendment> amendments, Time slices_until,
                            FoldContext& context) const {
  struct Move {
    goodput::Revision revision;
    bool changes_ledgers;
    const Account& before;
    const Account& after;
    Ledgers from;
    Ledgers to;

    bool spares_up_to(const Slice& slice) const {
      return changes_ledgers ? slice.to <= before.attempt.start : revision.spares_up_to(slice);
    }
  };
  std::vector<Move> moves;
  for (const auto& [index, before, after] : amendments) {
    if (before && after && before->attempt.start < slices_until) {
      const goodput::Revision revision{*before, *after};
      const bool changes_ledgers =
          size_band_of(before->attempt) != size_band_of(after->attempt) ||
          before->attempt.descriptors.run.empty() != after->attempt.descriptors.run.empty();
      if (changes_ledgers || revision.touches_slices()) {
        moves.push_back({revision, changes_ledgers, *before, *after,
                         context.totals.ledgers(*before), context.totals.ledgers(*after)});
      }
    }
  }
  if (moves.empty()) {
    return;
  }

  auto move = moves.begin();
  walk_slices_back(context.store.view(), key(context), [&](const Slice& slice) {
    if (slice.to > slices_until) {
      return true;
    }
    while (move->spares_up_to(slice)) {
      if (++move == moves.end()) {
        return false;
      }
    }
    if (slice.from < move->before.attempt.end_time()) {
      move->from.book(slice, move->before, Sign::kTakeBack);
      move->to.book(slice, move->after);
    }
    return true;
  });
}

void JobFold::index_interruptions(FoldContext& context) {
  std::exchange(indexer_, {}).write(accounts_, context.store, key(context), context.rules);
}

void JobFold::write_head(FoldContext& context) {
  const goodput::TimelineReader& reader = timeline_.reader();
  JobHead head{.attempts = accounts_.size(),
               .is_queued = is_queued(reader),
               .last_event = reader.read_until,
               .for_next_attempt = reader.for_next_attempt,
               .next_is_new_job = reader.closed,
               .is_worth_sealing = timeline_.is_worth_sealing()};
  if (!reader.is_running()) {
    head.end_state = head.is_queued ? std::nullopt : reader.last_end_state;
  } else if (!is_running()) {
    head.end_state = EndState::kUnknown;
  }
  head.team = reader.for_next_attempt.team;
  if (reader.latest && head.team.empty()) {
    head.team = reader.latest->attempt.descriptors.team;
  }
  if (reader.latest && reader.latest->attempt.has_marks()) {
    head.last_step = reader.latest->last_step;
  }
  if (std::exchange(may_have_outline_, head.end_state.has_value())) {
    context.outlines.remove_head(context.store.view(), key(context));
  }
  if (head.end_state) {
    context.outlines.add_head(key(context), head, accounts_);
  }
  kJobHeads.put(context.store, context.cluster, job_, head);
  if (std::exchange(is_listed_as_queued_, head.is_queued) != head.is_queued) {
    if (head.is_queued) {
      kQueuedJobs.put(context.store, context.cluster, job_, {});
    } else {
      kQueuedJobs.erase(context.store, context.cluster, job_);
    }
  }
}

void JobFold::index_size(FoldContext& context) {
  const std::optional<std::int64_t> before = size_key_;
  const TimeRange span = measure_ended_attempts(context);
  if (before && before != size_key_) {
    kJobsBySize.erase(context.store, context.cluster, {*before}, job_);
  }
  if (size_key_) {
    kJobsBySize.put(context.store, context.cluster, {*size_key_}, job_, span);
  }
}

TimeRange JobFold::measure_ended_attempts(const FoldContext& context) {
  TimeRange span{kDistantFuture, kDistantPast};
  allocated_to_ended_ = 0;
  for (const auto& account : accounts_) {
    if (const goodput::Attempt& attempt = account->attempt; attempt.end) {
      allocated_to_ended_ += goodput::allocated_to(attempt);
      span = {std::min(span.from, start_of_wait(attempt)), attempt.end_time()};
    }
  }
  if (timeline_.waits() > 0) {
    for (const goodput::Wait& wait : load_waits(context.store.view(), key(context))) {
      span = {std::min(span.from, wait.from), std::max(span.to, wait.to)};
    }
  }
  const bool is_listed = span.from <= span.to && !is_running();
  size_key_ = is_listed ? std::optional{size_key_of(allocated_to_ended_)} : std::nullopt;
  return span;
}

void JobFold::update_running() {
  if (!is_running()) {
    running_.reset();
    return;
  }
  const goodput::AttemptReader& reader = *timeline_.reader().latest;
  running_ = std::make_shared<const goodput::RunningAttempt>(goodput::RunningAttempt{
      job_, accounts_.back(), reader.slicer, reader.last_event, reader.last_step,
      reader.throughput(), allocated_to_ended_, last_listed_});
}

void JobFold::report_throughput(FoldContext& context) {
  if (!running_ || !running_->throughput) {
    reported_throughput_ = 0;
  } else if (std::abs(*running_->throughput - reported_throughput_) >
             kNoticeableRateChange * reported_throughput_) {
    reported_throughput_ = *running_->throughput;
    if (auto sample = sample_of(key(context), running_->account->attempt, running_->last_event,
                                running_->throughput)) {
      context.running_samples.push_back(*std::move(sample));
    }
  }
}

}  // namespace fleetpulse::state
