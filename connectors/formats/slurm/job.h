#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/formats/output.h"
#include "connectors/formats/slurm/local_times.h"
#include "connectors/formats/slurm/values.h"

namespace fleetpulse::formats {

inline constexpr std::string_view kUnixTimeAdvice =
    "run Slurm's commands with SLURM_TIME_FORMAT=%s";

/// Checks the fields of one record and keeps the first failure. A bad field reads as empty, so a
/// reader can take every field and look at `failure` once.
struct SlurmChecks {
  /// Unless `is_met`, fails with "FIELD VALUE is not EXPECTED".
  void require(bool is_met, std::string_view field, std::string_view value,
               std::string_view expected);
  Gpus tres(std::string_view field, std::string_view value);
  std::optional<LocalTime> time(std::string_view field, std::string_view value,
                                std::string_view zone);

  std::optional<Rejection> failure;
};

/// A job as jobcomp, sacct or squeue reports it. All three make their events from this struct, so
/// that their reports of one attempt merge as duplicates. It holds views.
struct SlurmJob {
  std::string id;  ///< The plain number. Each array task and het-job component has its own.
  std::string_view cluster;
  std::string_view name;
  std::string_view user;
  std::string_view account;
  std::string_view qos;
  std::string_view partition;
  std::optional<std::string_view> nodes;  ///< Empty for no nodes. Absent if the source omits them.
  Gpus allocated;
  Gpus requested;
  std::optional<double> time_limit_s;
  std::optional<Time> waiting_since;  ///< When it became eligible to run.
  std::optional<Time> start;
  std::string_view exit_code;  ///< `STATUS:SIGNAL`
  std::string_view failed_node;
  std::string_view wait_reason;  ///< squeue's Reason.
  std::optional<Time> expected_start;
  std::string_view gpu_indices;
};

/// How many shards or MPS units make one GPU, on each shared node that the input's sinfo table has
/// listed. A job's record does not say.
struct SharesPerGpu {
  std::map<std::string, Gpus> nodes;
};

/// Each sends one event, or skips a job that has no GPUs.
void report_waiting(const SlurmJob& job, Output& output);
void report_running(const SlurmJob& job, Output& output);
void report_finished(const SlurmJob& job, Time end, const SlurmState& stated, Output& output);

}  // namespace fleetpulse::formats
