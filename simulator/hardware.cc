#include "simulator/hardware.h"

#include <array>

namespace fleetpulse::simulator {

std::span<const Hardware> hardware() {
  static constexpr auto kTypes = std::to_array<Hardware>({
      // name, Xids, GB, TFLOPS, GB/s, watts, price
      {"H100", true, 80, 989, 3350, 700, 2.90},
      {"B200", true, 180, 2250, 8000, 1000, 5.60},
      {"H200", true, 141, 989, 4800, 700, 3.50},
      {"GB200", true, 186, 2500, 8000, 1200, 6.80},
      {"MI300X", false, 192, 1307, 5300, 750, 2.60},
      {"A100-80GB", true, 80, 312, 2039, 400, 1.50},
      {"A100-40GB", true, 40, 312, 1555, 400, 1.20},
      {"GB300", true, 288, 2500, 8000, 1400, 8.20},
      {"L40S", true, 48, 362, 864, 350, 1.00},
      {"H100-PCIe", true, 80, 756, 2000, 350, 2.20},
      {"MI325X", false, 256, 1307, 6000, 1000, 3.10},
      {"MI355X", false, 288, 2500, 8000, 1400, 5.20},
      {"GH200", true, 96, 989, 4000, 700, 3.10},
      {"V100", true, 32, 125, 900, 300, 0.55},
      {"A10", true, 24, 125, 600, 150, 0.50},
      {"L4", true, 24, 121, 300, 72, 0.40},
      {"A40", true, 48, 150, 696, 300, 0.60},
      {"MI250X", false, 128, 383, 3277, 560, 1.30},
      {"Gaudi3", false, 128, 1678, 3700, 900, 3.00},
      {"Gaudi2", false, 96, 432, 2450, 600, 1.25},
      {"A30", true, 24, 165, 933, 165, 0.60},
      {"RTX-A6000", true, 48, 155, 768, 300, 0.60},
      {"MI210", false, 64, 181, 1638, 300, 0.70},
      {"T4", true, 16, 65, 320, 70, 0.25},
  });
  return kTypes;
}

}  // namespace fleetpulse::simulator
