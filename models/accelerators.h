#pragma once

#include <span>
#include <string_view>

namespace fleetpulse {

/// One device as its vendor specifies it.
struct Accelerator {
  std::string_view name;
  std::string_view words;  ///< What a name must hold to mean this type, in any order.
  double memory_gb;
  double tflops;  ///< Dense 16-bit, or 32-bit where the chip has no faster 16-bit path.
  double bandwidth_gbs;
  double tdp_watts;  ///< 0 where the vendor publishes none.
};

std::span<const Accelerator> builtin_accelerators();

/// The built-in type that Slurm (`a100_80gb`), Kubernetes (`NVIDIA-A100-SXM4-80GB`), a cloud
/// (`nvidia-tesla-a100`) or a driver (`NVIDIA A100 80GB PCIe`) means by `name`. Null if the name
/// holds a word that could change its meaning, as a MIG slice's does.
const Accelerator* find_accelerator(std::string_view name);

}  // namespace fleetpulse
