#pragma once

// The notations that Slurm's records and commands share.

#include <cstdint>
#include <optional>
#include <string_view>

#include "events/gpu_indices.h"
#include "events/job_event.h"
#include "events/node_event.h"

namespace fleetpulse::formats {

/// `text`, or empty if it is one of Slurm's words for nothing, such as `Unknown` or `(null)`.
std::string_view unless_blank(std::string_view text);

struct Gpus {
  double count = 0;       ///< A MIG instance is its part of a GPU.
  std::string_view type;  ///< Empty unless all are of one named type.
  double shards = 0;      ///< Shares of a GPU, in units that each node defines, as is `mps`.
  double mps = 0;

  bool has_any() const { return count > 0 || shards > 0 || mps > 0; }
};

/// The GPUs in a list such as `cpu=96,gres/gpu=8,gres/gpu:h100=8`. Nothing if it is no such list.
std::optional<Gpus> parse_tres(std::string_view list);

/// The GPUs in a node's list such as `gpu:h100:8(S:0-1),nic:4`. Nothing if a count is unreadable.
std::optional<Gpus> parse_gres(std::string_view list);

/// The GPUs that a job holds on one node, from a list such as `gpu:h100:3(IDX:0-1,3),nic:1(IDX:0)`.
/// It is 0 for MIG instances, since Slurm numbers those and not their GPUs.
GpuMask parse_gres_detail(std::string_view list);

/// Seconds, from `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`.
std::optional<double> parse_slurm_duration(std::string_view text);

struct SlurmState {
  enum class Phase : std::uint8_t { kPending, kRunning, kChanging, kFinished };

  Phase phase = Phase::kFinished;
  EndState end = EndState::kUnknown;
  std::string_view reason;        ///< A detail that `end` does not convey, such as "requeued".
  bool keeps_base_state = false;  ///< A flag that a table does not print in place of the state.
};

/// Reads the first word of a job's state, or squeue's code for it, in any letter case.
std::optional<SlurmState> parse_job_state(std::string_view text);

/// Reads any of sinfo's spellings: `drng`, `idle*`, `mixed+drain`.
std::optional<NodeState> parse_node_state(std::string_view text);

}  // namespace fleetpulse::formats
