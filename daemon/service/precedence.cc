#include "daemon/service/precedence.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace fleetpulse::service {
namespace {

/// The kernel's `sched_attr`, which older C libraries do not declare.
struct SchedulingAttributes {
  std::uint32_t size = sizeof(SchedulingAttributes);
  std::uint32_t policy = 0;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime_ns = 0;
  std::uint64_t deadline_ns = 0;
  std::uint64_t period_ns = 0;
};

}  // namespace

void take_precedence(Precedence precedence) {
  // From Linux 6.12, a thread that asks for shorter time slices than the running one can take its
  // core on waking. Otherwise it waits milliseconds for the other's slice to end.
  constexpr std::uint64_t kShortSliceNs = 300'000;
  // Half the usual share of a core. Less would starve ingest on a machine that others keep busy.
  constexpr std::int32_t kNiceSteps = 3;

  thread_local bool is_taken = false;
  if (std::exchange(is_taken, true) || precedence == Precedence::kUsual) {
    return;
  }
  SchedulingAttributes attributes;
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER) {
    return;
  }
  if (precedence == Precedence::kFirst) {
    attributes.runtime_ns = kShortSliceNs;
  } else {
    attributes.runtime_ns = 0;  // The default.
    attributes.nice += kNiceSteps;
  }
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace fleetpulse::service
