#pragma once

#include <cstdint>

namespace fleetpulse::service {

/// Who gets a core when there are too few. Training comes after all of these.
enum class Precedence : std::uint8_t {
  kFirst,  ///< Short work that a scheduler waits for, such as a look-up.
  kUsual,
  kAfterLookups,  ///< Long work: folding, reports and scrapes.
};

/// Applies to the calling thread, and to the threads that it starts. Only a thread's first call
/// counts. It needs no privilege, and a refusal by the kernel is harmless.
void take_precedence(Precedence precedence);

}  // namespace fleetpulse::service
