#include "models/goodput/ledger.h"

#include <algorithm>

#include "base/invariant.h"
#include "models/goodput/feed_outages.h"
#include "models/goodput/unreported.h"

namespace fleetpulse::goodput {
namespace {

double lost_share(const Slice& slice, Cut kept_step) {
  if (!kept_step || slice.to_step <= *kept_step) {
    return 0;
  }
  return static_cast<double>(slice.to_step - *kept_step) /
         static_cast<double>(slice.to_step - slice.from_step);
}

/// For a slice that comes before a stretch: the attempt's first, or one that a resume begins.
Bucket lead_in_bucket_of(const Slice& slice, const Account& account) {
  const std::vector<Stretch>& stretches = account.attempt.stretches;
  const auto next = std::ranges::upper_bound(stretches, slice.from, {}, &Stretch::from);
  if (account.is_unreported || (next == stretches.begin() && account.attempt.began_unreported)) {
    return Bucket::kUnreported;
  }
  return slice.part == Part::kStartup || next->is_new_training ? Bucket::kStartup
                                                               : Bucket::kRecovery;
}

/// For a slice that is not split as training.
Bucket bucket_of(const Slice& slice, const Account& account) {
  switch (slice.part) {
    case Part::kCheckpoint:
      return Bucket::kCheckpoint;
    case Part::kPaused:
      return Bucket::kPaused;
    case Part::kTail:
      return account.tail_bucket == Bucket::kStartup && slice.to - slice.from > kLongestOverhead
                 ? Bucket::kUnreported
                 : account.tail_bucket;
    case Part::kStartup:
    case Part::kRestart:
      return lead_in_bucket_of(slice, account);
    case Part::kTraining:
    case Part::kUnreported:
      break;
  }
  return Bucket::kUnreported;
}

/// Whether the trainer's own reports account for the slice, which then stands even during an outage
/// of the feed. Other slices are inferred from silence.
bool is_reported(const Slice& slice) {
  return slice.part == Part::kCheckpoint || slice.part == Part::kPaused ||
         (slice.part == Part::kTraining && slice.stalled_share == 0);
}

void add_time(Totals& totals, const Slice& slice, const Account& account, bool is_unknown,
              double gpus, Duration length, int sign) {
  const GpuTime whole = gpu_time(gpus, length);
  totals.allocated += sign * whole;
  if (slice.part == Part::kTraining && !account.is_unreported && !is_unknown) {
    GpuTime left = whole;
    const auto take = [&](Bucket bucket, double share) {
      const GpuTime taken = share_of(left, share);
      totals.buckets[bucket] += sign * taken;
      left -= taken;
    };
    take(Bucket::kDegraded, slice.gpus_down / gpus);
    if (const double warm_up = account.attempt.warm_up_share(slice); warm_up > 0) {
      take(Bucket::kStartup, warm_up);
    } else {
      take(Bucket::kStalled, slice.stalled_share);
    }
    take(Bucket::kLost, lost_share(slice, kept_step_of(slice, account)));
    take(Bucket::kProductive, 1);
    invariant(left == 0, "all of a slice goes to some bucket");
    return;
  }
  const Bucket bucket = is_unknown ? Bucket::kUnreported : bucket_of(slice, account);
  totals.buckets[bucket] += sign * whole;
  if (bucket == Bucket::kUnreported) {
    totals.assumed_productive += sign * share_of(whole, account.assumed_goodput);
  }
}

void add_interruption(Totals& totals, const Interruption& interruption, int sign) {
  totals.interruptions_by_cause[interruption.cause] += sign;
  totals.infrastructure_interruptions += interruption.infrastructure ? sign : 0;
  totals.local_interruptions += interruption.kind == StopKind::kDegraded ? sign : 0;
}

}  // namespace

Cut kept_step_of(const Slice& slice, const Account& account) {
  const auto loss = std::ranges::upper_bound(account.losses, slice.from, {}, &Loss::to);
  return loss != account.losses.end() && loss->from <= slice.from ? loss->kept_step : Cut{};
}

Ledger Ledger::of_parts(std::span<const TimeRange> parts, Duration period) {
  Ledger ledger{period, {Time{}, Time{}}};
  if (!parts.empty()) {
    ledger.range_ = {parts.front().from, parts.back().to};
    ledger.parts_ = parts;
  }
  return ledger;
}

TimeRange Ledger::part_after(Time time) const {
  return parts_.empty() ? TimeRange{} : *std::ranges::upper_bound(parts_, time, {}, &TimeRange::to);
}

template <class Visit>
void Ledger::for_each_period(Time from, Time to, Visit visit) {
  from = std::max(from, range_.from);
  to = std::min(to, range_.to);
  // Slices come in order, forward or back, so most fall within the first period or the last.
  if (from < to && !periods_.empty() && parts_.empty()) {
    for (auto* const edge : {&*periods_.rbegin(), &*periods_.begin()}) {
      if (edge->first <= from && to <= edge->first + period_) {
        visit(edge->second, to - from);
        return;
      }
    }
  }
  while (from < to) {
    const TimeRange part = part_after(from);
    if (from < part.from) {
      from = part.from;
      continue;
    }
    const Time period = floor_to(from, period_);
    const Time until = std::min({to, period + period_, part.to});
    visit(periods_[std::max(period, part.from)], until - from);
    from = until;
  }
}

Totals* Ledger::totals_at(Time time) {
  if (!range_.contains(time)) {
    return nullptr;
  }
  const TimeRange part = part_after(time);
  return part.contains(time) ? &periods_[std::max(floor_to(time, period_), part.from)] : nullptr;
}

void Ledger::book(const Account& account, Sign sign) {
  const Attempt& attempt = account.attempt;
  const int count = static_cast<int>(sign);
  if (Totals* const totals = account.is_only_wait ? nullptr : totals_at(attempt.start)) {
    (attempt.has_gpus() ? totals->attempts : totals->attempts_without_gpus) += count;
  }
  if (!attempt.has_gpus()) {
    return;
  }

  const double gpus_awaited =
      attempt.is_of_pods ? *attempt.descriptors.gpus : attempt.sizes.front().gpus;
  for_each_period(attempt.waiting_since.value_or(attempt.start), attempt.start,
                  [&](Totals& totals, Duration length) {
                    totals.queued += count * gpu_time(gpus_awaited, length);
                  });
  if (account.is_only_wait) {
    return;
  }
  for (const Interruption& interruption : account.interruptions) {
    if (Totals* const totals = interruption.repeat ? nullptr : totals_at(interruption.time)) {
      add_interruption(*totals, interruption, count);
    }
  }
  if (Totals* const totals =
          attempt.stopped_as_planned() ? totals_at(attempt.end_time()) : nullptr) {
    totals->planned_stops += count;
  }
  if (attempt.end) {
    for (const Slice& slice : attempt.end->tail) {
      book(slice, account, sign);
    }
  }
}

void Ledger::book(const Slice& slice, const Account& account, Sign sign) {
  const TimeRange whole{slice.from, slice.to};
  if (account.outages.empty() || is_reported(slice)) {
    book_piece(slice, account, /*is_unknown=*/false, sign);
    return;
  }
  // Outside the outages, the steps took their usual time and only the remainder stalled.
  const double length_s = to_seconds(slice.to - slice.from);
  const double known_s = length_s - to_seconds(time_unknown(whole, account.outages));
  Slice piece = slice;
  if (known_s > 0 && known_s < length_s) {
    piece.stalled_share = std::max(1 - (1 - slice.stalled_share) * length_s / known_s, 0.0);
  }
  split_by_outages(whole, account.outages, [&](TimeRange range, bool is_unknown) {
    piece.from = range.from;
    piece.to = range.to;
    book_piece(piece, account, is_unknown, sign);
  });
}

void Ledger::book_piece(const Slice& slice, const Account& account, bool is_unknown, Sign sign) {
  const std::vector<Size>& sizes = account.attempt.sizes;
  invariant(!sizes.empty(), "an attempt has a size from its start");
  auto next = std::ranges::upper_bound(sizes.begin() + 1, sizes.end(), slice.from, {}, &Size::from);
  for (Time from = slice.from; from < slice.to;) {
    const double gpus = (next - 1)->gpus;
    const Time to = next == sizes.end() ? slice.to : std::min(slice.to, (next++)->from);
    if (gpus > 0) {
      for_each_period(from, to, [&](Totals& totals, Duration length) {
        add_time(totals, slice, account, is_unknown, gpus, length, static_cast<int>(sign));
      });
    }
    from = to;
  }
}

Totals Ledger::sum() const {
  Totals sum;
  for (const auto& [start, totals] : periods_) {
    sum += totals;
  }
  invariant(sum.is_balanced(), "buckets sum to the allocated time");
  return sum;
}

}  // namespace fleetpulse::goodput
