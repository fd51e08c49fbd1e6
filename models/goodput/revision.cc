#include "models/goodput/revision.h"

#include <algorithm>

namespace fleetpulse::goodput {
namespace {

/// The first entries at which two lists in time order differ, the earlier first. Either is null
/// where its list has run out.
template <class Entry>
std::pair<const Entry*, const Entry*> first_difference(const std::vector<Entry>& one,
                                                       const std::vector<Entry>& other) {
  const auto [in_one, in_other] = std::ranges::mismatch(one, other);
  const Entry* const a = in_one == one.end() ? nullptr : &*in_one;
  const Entry* const b = in_other == other.end() ? nullptr : &*in_other;
  if (a == nullptr || (b != nullptr && b->from < a->from)) {
    return {b, a};
  }
  return {a, b};
}

/// Whether a resume that both have begins a new training in only one.
bool differ_in_trainings(const Attempt& one, const Attempt& other) {
  constexpr auto kIsNew = &Stretch::is_new_training;
  const auto [in_one, in_other] =
      std::ranges::mismatch(one.stretches, other.stretches, {}, kIsNew, kIsNew);
  return in_one != one.stretches.end() && in_other != other.stretches.end();
}

}  // namespace

Revision::Revision(const Account& before, const Account& after) {
  if (before.labels() != after.labels() || before.outages != after.outages ||
      before.is_unreported != after.is_unreported ||
      before.attempt.began_unreported != after.attempt.began_unreported ||
      (after.is_unreported && before.assumed_goodput != after.assumed_goodput) ||
      differ_in_trainings(before.attempt, after.attempt)) {
    since_ = before.attempt.start;
    return;
  }
  if (const Size* size = first_difference(before.attempt.sizes, after.attempt.sizes).first) {
    since_ = size->from;
  }
  if (const WarmUp* warm_up =
          first_difference(before.attempt.warm_ups, after.attempt.warm_ups).first) {
    since_ = std::min(since_, warm_up->from);
  }

  const auto [loss, rival] = first_difference(before.losses, after.losses);
  if (loss != nullptr && loss->from < since_) {
    spared_ = {loss->from, std::min(loss->to, since_), loss->kept_step};
    if (rival != nullptr && rival->from < loss->to) {
      spared_->to = std::min(spared_->to, rival->from == loss->from ? rival->to : rival->from);
      spared_->kept_step = std::min(loss->kept_step, rival->kept_step);
    }
    since_ = loss->from;
  }
}

bool Revision::spares_up_to(const Slice& slice) const {
  return slice.to <= since_ || (spared_ && slice.part == Part::kTraining &&
                                slice.to <= spared_->to && slice.to_step <= spared_->kept_step);
}

}  // namespace fleetpulse::goodput
