#pragma once

// Which GPUs of its nodes a scheduler gave a job, as the descriptor `gpu_indices` writes them:
// `0-3` for the same ones on each node, or `gx01:0-3;gx02:0,2` node by node.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace fleetpulse {

/// Bit `n` stands for the GPU with index `n`.
using GpuMask = std::uint64_t;
inline constexpr unsigned kMaxGpuIndex = 63;

/// By node. The empty name stands for every node that has no entry of its own.
using GpuIndices = std::map<std::string, GpuMask, std::less<>>;

/// Absent if the text is malformed, or has an index above `kMaxGpuIndex`.
std::optional<GpuIndices> parse_gpu_indices(std::string_view text);

/// The one way to write these indices, so that equal sets have equal text.
std::string format_gpu_indices(const GpuIndices& indices);

/// The mask of the GPU that a sample names. It is 0 if the name is no index.
GpuMask mask_of_gpu(std::string_view gpu);

}  // namespace fleetpulse
