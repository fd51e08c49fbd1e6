#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "models/throughput/history.h"
#include "models/throughput/schema.h"

namespace fleetpulse::throughput {

/// Worst first.
enum class Fit : std::uint8_t { kImpossible, kDoubtful, kLikely };

struct MemoryVerdict {
  Fit fit = Fit::kLikely;
  std::string reason;  ///< In words for people. Empty for kLikely.
};

/// Whether `setup` will fit in its GPUs' memory. `runs` are its workload's, oldest first.
MemoryVerdict judge_memory(const Setup& setup, const Schema& schema, std::span<const Run> runs);

/// Whether the job's names or features say that it trains adapters, and leaves the weights frozen.
bool trains_adapters(const Descriptors& job);

}  // namespace fleetpulse::throughput
