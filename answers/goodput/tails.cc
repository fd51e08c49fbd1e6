#include "answers/goodput/tails.h"

#include <algorithm>
#include <string>

namespace fleetpulse::answers {

void Tails::add(const goodput::RunningAttempt& running) {
  const goodput::Account& account = *running.account;
  const state::LabelNames labels = state::label_names(account.attempt.descriptors, detail_);
  std::vector<goodput::Ledger>& ledgers = ledgers_.try_emplace(labels, blanks_).first->second;
  for (const goodput::Slice& slice : running.tail(snapshot_.now, snapshot_.site->rules, silence_)) {
    for (goodput::Ledger& ledger : ledgers) {
      ledger.book(slice, account);
    }
  }
}

void Tails::visit(const Visitor& visitor) const {
  std::vector<const decltype(ledgers_)::value_type*> entries;
  entries.reserve(ledgers_.size());
  for (const auto& entry : ledgers_) {
    entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, [](const auto* entry) -> auto& { return entry->first; });
  for (const auto* const entry : entries) {
    const auto [hardware, job_class, team, user] = entry->first;
    const goodput::Labels labels{std::string{hardware}, std::string{job_class}, std::string{team},
                                 std::string{user}};
    for (std::size_t index = 0; index < blanks_.size(); ++index) {
      for (const auto& [start, totals] : entry->second[index].periods()) {
        visitor(index, start, labels, totals);
      }
    }
  }
}

}  // namespace fleetpulse::answers
