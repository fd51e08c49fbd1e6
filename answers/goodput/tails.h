#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/goodput/running_attempt.h"
#include "state/fold/snapshot.h"
#include "state/tables/totals.h"

namespace fleetpulse::answers {

/// Visits the cluster's running attempts. In a large fleet they are scattered in memory, so each is
/// prefetched a few iterations ahead.
template <class Visit>
void for_each_running(const state::ClusterSnapshot& cluster, Visit visit) {
  constexpr std::size_t kLead = 4;
  constexpr std::size_t kCacheLineBytes = 64;
  const auto fetch = [](const auto* object) {
    for (std::size_t offset = 0; offset < sizeof *object; offset += kCacheLineBytes) {
      __builtin_prefetch(reinterpret_cast<const char*>(object) + offset);
    }
  };
  const auto& running = cluster.running;
  for (std::size_t index = 0; index < running.size(); ++index) {
    if (index + 3 * kLead < running.size()) {
      fetch(running[index + 3 * kLead].get());
      fetch(running[index + 2 * kLead]->account.get());
      fetch(running[index + kLead]->account->attempt.sizes.data());
    }
    visit(*running[index]);
  }
}

/// Totals, by labels, of running attempts' time since their last marks, which is not stored. The
/// snapshot must outlive this object.
class Tails {
 public:
  /// Gets a position in `blanks`, the start of a period, and its totals.
  using Visitor =
      std::function<void(std::size_t, Time, const goodput::Labels&, const goodput::Totals&)>;

  /// Each tail is booked to a copy of each of `blanks`.
  Tails(const state::Snapshot& snapshot, const std::string& cluster, state::Detail detail,
        std::vector<goodput::Ledger> blanks)
      : snapshot_(snapshot),
        silence_(snapshot.clusters.at(cluster).info.silence),
        detail_(detail),
        blanks_(std::move(blanks)) {}

  void add(const goodput::RunningAttempt& running);

  /// In order of labels.
  void visit(const Visitor& visitor) const;

 private:
  const state::Snapshot& snapshot_;
  std::optional<goodput::Silence> silence_;
  state::Detail detail_;
  std::vector<goodput::Ledger> blanks_;
  absl::flat_hash_map<state::LabelNames, std::vector<goodput::Ledger>> ledgers_;
};

}  // namespace fleetpulse::answers
