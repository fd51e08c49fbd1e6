#pragma once

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

namespace fleetpulse {

/// Names the calling thread, and has it give way to ingest and requests when cores are short.
/// On Linux a nice value belongs to a thread. Failing to set one is harmless.
inline void become_background_thread(const char* name) {
  constexpr int kNiceness = 15;
  pthread_setname_np(pthread_self(), name);
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness);
}

}  // namespace fleetpulse
