#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "base/time.h"

namespace fleetpulse {

/// A held job would not start even on an idle cluster: it is on hold, dependent or deferred.
enum class ListedState : std::uint8_t { kRunning, kWaiting, kHeld };
template <>
inline constexpr auto kNames<ListedState> = names("running", "waiting", "held");

struct ListedJob {
  std::string job;
  ListedState state = ListedState::kRunning;
  std::string pod;     ///< Empty where the entry is the whole job.
  std::string reason;  ///< The scheduler's word for why the job waits.

  bool operator==(const ListedJob&) const = default;
};

/// The `covers` of a list that holds all of its scheduler's jobs.
inline constexpr std::string_view kCoversAll = "*";
/// The `covers` of a page that others follow. It ends nothing, and the last page, which looks like
/// a whole list, does not end what this one holds.
inline constexpr std::string_view kCoversPage = "page";

/// What one poll of a scheduler showed. It is one event, so that no reader sees half of it and
/// takes the rest for gone.
struct JobList {
  Time time;
  std::string scheduler;  ///< A list says nothing of the jobs that only another scheduler lists.
  /// Which jobs it holds all of: `kCoversAll`, or those that meet terms such as
  /// `partition=gpu,user=ada`. Empty for a list that may leave out any job.
  std::string covers;
  std::vector<ListedJob> jobs;

  bool is_complete() const { return !covers.empty() && covers != kCoversPage; }

  bool operator==(const JobList&) const = default;
};

inline constexpr std::string_view kSlurmScheduler = "slurm";
inline constexpr std::string_view kKubernetesScheduler = "kubernetes";

/// A hash of a job's id that is the same in every process and release (FNV-1a, folded).
constexpr std::uint32_t hash_of_job(std::string_view job) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : job) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return static_cast<std::uint32_t>(hash ^ (hash >> 16));
}

}  // namespace fleetpulse
