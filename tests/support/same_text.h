#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <string>

namespace fleetpulse {

/// Compares two long texts, and on a failure shows only the place where they part.
inline testing::AssertionResult same_text(const std::string& actual, const std::string& expected) {
  if (actual == expected) {
    return testing::AssertionSuccess();
  }
  const auto at =
      static_cast<std::size_t>(std::ranges::mismatch(actual, expected).in1 - actual.begin());
  const std::size_t from = at - std::min<std::size_t>(at, 200);
  return testing::AssertionFailure()
         << "\n  " << actual.substr(from, 400) << "\nshould be\n  " << expected.substr(from, 400);
}

}  // namespace fleetpulse
