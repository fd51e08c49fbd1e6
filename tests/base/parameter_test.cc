#include "base/http/parameter.h"

#include <gtest/gtest.h>

namespace fleetpulse::http {
namespace {

constexpr Integer kRacks{"racks", "How many", {1, 10}, 4};
constexpr Number kShare{"share", "SHARE", "Of the whole", {0, 1}};

TEST(Parameter, AnAbsentOrEmptyValueGivesTheDefault) {
  EXPECT_EQ(kRacks(Parameters{}), 4);
  EXPECT_EQ(kRacks(Parameters{{{"racks", ""}}}), 4);
  EXPECT_EQ(kRacks(Parameters{{{"racks", "10"}}}), 10);
  EXPECT_EQ(kShare(Parameters{}), std::nullopt);
  EXPECT_EQ(kRacks.full_help(), "How many (default 4)");
}

TEST(Parameter, AValueOutsideItsLimitsIsRefused) {
  EXPECT_THROW(kRacks(Parameters{{{"racks", "11"}}}), Problem);
  for (const char* const value : {"1.5", "-1", "nan", "0.5x"}) {
    EXPECT_THROW(kShare(Parameters{{{"share", value}}}), Problem) << value;
  }
}

}  // namespace
}  // namespace fleetpulse::http
