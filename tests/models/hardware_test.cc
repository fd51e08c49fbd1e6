#include "models/hardware.h"

#include <gtest/gtest.h>

#include "models/accelerators.h"

namespace fleetpulse {
namespace {

std::string_view builtin_name(std::string_view name) {
  const Accelerator* found = find_accelerator(name);
  return found == nullptr ? "none" : found->name;
}

TEST(Accelerators, EachIsFoundByItsOwnName) {
  EXPECT_GT(builtin_accelerators().size(), 20U);
  for (const Accelerator& accelerator : builtin_accelerators()) {
    EXPECT_EQ(builtin_name(accelerator.name), accelerator.name);
  }
}

TEST(Accelerators, AreFoundByTheNamesOfSchedulersAndDrivers) {
  EXPECT_EQ(builtin_name("NVIDIA H100 80GB HBM3"), "h100");
  EXPECT_EQ(builtin_name("NVIDIA-H100-PCIe"), "h100-pcie");
  EXPECT_EQ(builtin_name("nvidia-h100-mega-80gb"), "h100");
  EXPECT_EQ(builtin_name("NVIDIA-A100-SXM4-80GB"), "a100-80gb");
  EXPECT_EQ(builtin_name("NVIDIA A100 80GB PCIe"), "a100-80gb-pcie");
  EXPECT_EQ(builtin_name("a100_80"), "a100-80gb");
  EXPECT_EQ(builtin_name("nvidia-tesla-a100"), "a100-40gb");
  EXPECT_EQ(builtin_name("Tesla V100-SXM2-32GB"), "v100-32gb");
  EXPECT_EQ(builtin_name("NVIDIA GH200 480GB"), "gh200");
  EXPECT_EQ(builtin_name("rtx4090"), "rtx-4090");
  EXPECT_EQ(builtin_name("rtxpro6000"), "rtx-pro-6000");
  EXPECT_EQ(builtin_name("NVIDIA RTX PRO 6000 Blackwell Server Edition"), "rtx-pro-6000");
  EXPECT_EQ(builtin_name("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"),
            "rtx-pro-6000-max-q");
  EXPECT_EQ(builtin_name("AMD_Instinct_MI300X_OAM"), "mi300x");
}

TEST(Accelerators, AreNotGuessedFromNamesThatMayMeanSomethingElse) {
  for (const char* name :
       {"NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "h1000", "a100 h100", "nvidia", ""}) {
    EXPECT_EQ(builtin_name(name), "none") << name;
  }
}

TEST(HardwareCatalog, PrefersTheSitesFiguresAndFallsBackOnTheVendors) {
  HardwareCatalog catalog;
  catalog.add("big", {.cost_per_gpu_hour = 2, .tflops = 500, .aliases = {"NVIDIA H100 80GB HBM3"}});
  const HardwareSpec spec = catalog.describe("BIG");
  EXPECT_EQ(spec.cost_per_gpu_hour, 2);
  EXPECT_EQ(spec.tflops, 500);
  EXPECT_EQ(spec.memory_gb, 80);
  EXPECT_EQ(catalog.describe("abacus"), HardwareSpec{});
}

TEST(HardwareCatalog, RenamesOnlyWhatTheSiteAliases) {
  const HardwareCatalog catalog;
  EXPECT_EQ(catalog.describe("Tesla T4").memory_gb, 16);
  EXPECT_EQ(catalog.canonical("Tesla T4"), "Tesla T4");
}

}  // namespace
}  // namespace fleetpulse
