#pragma once

#include <span>
#include <string_view>

namespace fleetpulse::simulator {

/// One accelerator. Specifications follow the vendors' data sheets; prices are made up.
struct Hardware {
  std::string_view name;   ///< As events spell it.
  bool logs_xids = false;  ///< Only NVIDIA's driver does.
  double memory_gb = 0;
  double tflops = 0;  ///< Dense, at 16 bits.
  double bandwidth_gb_per_s = 0;
  double watts = 0;
  double price_per_gpu_hour = 0;
};

/// Every type, those that suit pretraining first. A fleet of 4,096 GPUs or more has them all.
std::span<const Hardware> hardware();

}  // namespace fleetpulse::simulator
