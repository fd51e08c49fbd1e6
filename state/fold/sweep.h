#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// Retention's pass over one cluster's jobs, nodes and boards, a subject at a time. It holds
/// nothing that matters: a pass that is cut short is simply made again.
class Sweep {
 public:
  /// Seals one job up to the horizon, and returns how many events that read.
  using SealJob = std::function<std::size_t(Name job, Time horizon)>;

  /// Begins a pass if none is under way and `horizon` is later than the last one's, and says so.
  bool start(Time horizon);

  bool is_under_way() const { return stage_ != Stage::kDone; }

  /// Takes the next subject, and returns about how many facts that read: at least one.
  std::size_t step(Store& store, Name cluster, const SealJob& seal_job);

 private:
  enum class Stage : std::uint8_t { kJobs, kNodes, kBoards, kDone };

  Time horizon_ = kDistantPast;
  Stage stage_ = Stage::kDone;
  std::string last_subject_;
};

}  // namespace fleetpulse::state
