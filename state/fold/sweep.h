#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// Retention's pass over one cluster's jobs, nodes and boards, one at a time. Its position is not
/// stored: an interrupted pass starts again from the beginning.
class Sweep {
 public:
  /// Seals one job up to the horizon, and returns how many events that read.
  using SealJob = std::function<std::size_t(Name job, Time horizon)>;

  /// Begins a pass if none is under way and `horizon` is later than the last pass's. Returns
  /// whether it began one.
  bool start(Time horizon);

  bool is_under_way() const { return stage_ != Stage::kDone; }

  /// Handles the next job, node or board. Returns about how many facts that read: at least one.
  std::size_t step(Store& store, Name cluster, const SealJob& seal_job);

 private:
  enum class Stage : std::uint8_t { kJobs, kNodes, kBoards, kDone };

  Time horizon_ = kDistantPast;
  Stage stage_ = Stage::kDone;
  std::string last_subject_;
};

}  // namespace fleetpulse::state
