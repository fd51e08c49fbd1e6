#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "base/fnv.h"
#include "base/time.h"
#include "events/declaration.h"

namespace fleetpulse {

/// A held job would not start even on an idle cluster: it is on hold, dependent or deferred.
enum class ListedState : std::uint8_t { kRunning, kWaiting, kHeld };
template <>
inline constexpr auto kNames<ListedState> = names("running", "waiting", "held");

struct ListedJob {
  std::string job;
  ListedState state = ListedState::kRunning;
  std::string pod;                     ///< Empty where the entry is the whole job.
  std::string reason;                  ///< The scheduler's word for why the job waits.
  std::optional<Time> expected_start;  ///< The scheduler's own forecast.

  bool operator==(const ListedJob&) const = default;
};

/// The `covers` of a list that holds all of its scheduler's jobs.
inline constexpr std::string_view kCoversAll = "*";
/// The `covers` of each page of a list but the last. Such a page ends no job, and the last page,
/// which looks like a complete list, does not end the jobs on the earlier pages.
inline constexpr std::string_view kCoversPage = "page";

/// What one poll of a scheduler showed. A poll is one event, so that no reader sees half of the
/// list and takes the other jobs to have ended.
struct JobList {
  Time time;
  std::string scheduler;  ///< A list says nothing of the jobs that only another scheduler lists.
  /// The jobs for which the list is complete: `kCoversAll`, or those that meet terms such as
  /// `partition=gpu,user=ada`. Empty for a list that may leave out any job.
  std::string covers;
  std::vector<ListedJob> jobs;
  /// Set on an excerpt: how many entries the whole list had. An excerpt with jobs says only that
  /// they were on that list, and one without says only that there was such a list.
  std::optional<std::int64_t> excerpt_of;

  bool is_complete() const { return !covers.empty() && covers != kCoversPage; }

  bool operator==(const JobList&) const = default;
};

inline constexpr std::string_view kSlurmScheduler = "slurm";
inline constexpr std::string_view kKubernetesScheduler = "kubernetes";

/// A hash of a job's id that is the same in every process and release.
constexpr std::uint32_t hash_of_job(std::string_view job) {
  const std::uint64_t hash = fnv1a(job);
  return static_cast<std::uint32_t>(hash ^ (hash >> 16));
}

namespace events {

template <>
inline constexpr auto kDeclarations<ListedJob> = FieldList{
    field(0, "job", &ListedJob::job, {.required = "*", .holds = Holds::kIdentifier}),
    field(1, "state", &ListedJob::state, {.optional = "*"}),
    field(2, "pod", &ListedJob::pod, {.optional = "*"}),
    field(3, "reason", &ListedJob::reason, {.optional = "*", .holds = Holds::kFreeText}),
    field(4, "expected_start", &ListedJob::expected_start, {.optional = "*"}),
};

template <>
inline constexpr auto kDeclarations<JobList> = FieldList{
    keyless(0, &JobList::time),
    field(1, "scheduler", &JobList::scheduler, {.optional = "*"}),
    field(2, "covers", &JobList::covers,
          {.optional = "*",
           .holds = Holds::kFreeText,
           .about = "`*` if the list is complete, and so ends what it lacks"}),
    field(3, "jobs", &JobList::jobs, {.required = "*"}),
    field(4, "excerpt_of", &JobList::excerpt_of,
          {.optional = "*",
           .most = kMaxStep,
           .about = "Written by `export`, which has only a part of each list: the whole's length"}),
};

}  // namespace events

}  // namespace fleetpulse
