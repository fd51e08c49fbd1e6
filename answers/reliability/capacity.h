#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"

namespace fleetpulse::answers {

/// What a GPU is doing now. One that is up and free is `spare` where its domain has more GPUs up
/// than a slice takes, and otherwise `idle`.
enum class GpuUse : std::uint8_t { kAllocated, kIdle, kSpare, kDown };

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::GpuUse> =
    names("allocated", "idle", "spare", "down");

namespace fleetpulse::answers {

/// One NVLink domain: a compute rack of the rack file.
struct Domain {
  std::string rack;
  EnumMap<GpuUse, double> gpus;
  /// GPUs that are up beyond a slice; negative once the domain can no longer form one.
  double margin_gpus = 0;
  std::vector<std::string> nodes_down;
};

struct Capacity {
  std::string cluster;
  EnumMap<GpuUse, double> gpus;
  double slice_gpus = 0;  ///< 0 where none is configured: a slice is then a whole domain.
  std::int64_t domain_count = 0;
  std::int64_t broken_domains = 0;     ///< Those that cannot form a slice.
  std::int64_t exhausted_domains = 0;  ///< Those that had spares, and break at the next failure.
  /// Those that can form a slice and hold no job. Absent while a job runs on nodes unknown.
  std::optional<std::int64_t> spare_racks;
  std::vector<Domain> domains;  ///< Least margin first, up to the limit.
};

/// For each cluster whose nodes or size are known. The selection's range is not used.
std::vector<Capacity> capacity_now(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
