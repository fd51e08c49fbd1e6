#pragma once

// Whose GPU it is: the job that the sample's label names, else the one whose GPU indices include
// it, else the one that holds the whole node. Anything less is unknown.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/gpu_indices.h"
#include "models/activity/samples.h"
#include "models/goodput/attempt.h"

namespace fleetpulse::activity {

/// What one attempt, or one of its pods, held of one node within one hour.
struct Hold {
  std::string job;
  Time attempt_start;
  int from_second = 0;
  int to_second = 0;
  std::string pod;
  GpuMask indices = 0;  ///< 0 if the scheduler did not say.
  /// On this node. 0 in a hold that only lets samples' labels name the job.
  double gpus = 0;

  bool operator==(const Hold&) const = default;
};

/// Works out one attempt's holds. The attempt must outlive it.
class HoldFinder {
 public:
  HoldFinder(std::string job, const goodput::Attempt& attempt);

  /// `node` is spelt as the attempt spells it.
  void add_holds_on(const std::string& node, Time hour, std::vector<Hold>& holds) const;
  /// For a node whose samples name the job, whether or not the attempt lists the node.
  void add_hold_by_label(Time hour, std::vector<Hold>& holds) const;

 private:
  void add(Hold hold, TimeRange during, Time hour, std::vector<Hold>& holds) const;
  GpuMask indices_on(const std::string& node) const;

  std::string job_;
  const goodput::Attempt& attempt_;
  GpuIndices indices_;
};

/// The time in which the two versions of an attempt may hold different GPUs. Either may be null.
TimeRange change_in_holds(const goodput::Attempt* before, const goodput::Attempt* after);

/// Why a GPU is no job's.
enum class Spare : std::uint8_t {
  kUnheld,
  kUnattributed,  ///< Some job may hold it, and nothing says which.
};

/// One GPU at one moment, as `attribute` takes and leaves it.
struct Seat {
  GpuMask index = 0;
  std::string_view job;  ///< The sample's labels.
  std::string_view pod;

  const Hold* hold = nullptr;
  Spare spare = Spare::kUnheld;  ///< Where there is no `hold`.
};

/// How many GPUs the node has, going by those that were sampled.
double count_gpus(const NodeHour& samples);

/// Gives each of a node's `seats` its holder, among the `holds` that are in force.
void attribute(std::span<Seat> seats, std::span<const Hold* const> holds, double gpus_on_node);

}  // namespace fleetpulse::activity

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::activity::Spare> =
    names("unheld", "unattributed");
