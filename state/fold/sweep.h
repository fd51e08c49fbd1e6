#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// The first name after `last` in a table whose keys begin with one. No name is empty.
std::string subject_after(const auto& table, const View& view, Name cluster, Name last) {
  std::string next;
  table.scan_keys(view, {table.under(cluster, last).to, table.under(cluster).to},
                  [&](Name name, auto...) {
                    next = name;
                    return false;
                  });
  return next;
}

/// How far the dropping of one cluster's history has got. Like a Sweep, it is not stored.
struct ExpiryPass {
  Time horizon = kDistantPast;
  std::optional<int> stage;  ///< Absent between passes.
  std::string subject;
  bool has_more_of_subject = false;
};

/// Retention's pass over one cluster's jobs, nodes, boards and samples, one at a time. Its position
/// is not stored: an interrupted pass starts again from the beginning.
class Sweep {
 public:
  /// Seals one job up to the horizon, and returns how many events that read.
  using SealJob = std::function<std::size_t(Name job, Time horizon)>;
  /// Thins some of one node's samples, and returns how many facts that read: 0 if none are left.
  using ThinSamples = std::function<std::size_t(const std::string& node, Time horizon)>;

  /// Begins a pass if none is under way and `horizon` is later than the last pass's. Returns
  /// whether it began one.
  bool start(Time horizon);

  bool is_under_way() const { return stage_ != Stage::kDone; }

  /// Handles the next job, node or board. Returns about how many facts that read: at least one.
  std::size_t step(Store& store, Name cluster, const SealJob& seal_job,
                   const ThinSamples& thin_samples);

 private:
  enum class Stage : std::uint8_t { kJobs, kNodes, kBoards, kSampledNodes, kDone };

  Time horizon_ = kDistantPast;
  Stage stage_ = Stage::kDone;
  std::string last_subject_;
  bool has_samples_left_ = false;  // Of the last subject.
};

}  // namespace fleetpulse::state
