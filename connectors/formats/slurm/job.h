#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/formats/output.h"
#include "connectors/formats/slurm/values.h"

namespace fleetpulse::formats {

/// A job as jobcomp, sacct or squeue tells of it. All three make their events from this, so that
/// what they say of one attempt merges as duplicates do. It holds views.
struct SlurmJob {
  std::string id;  ///< The plain number, which each array task and het component has of its own.
  std::string_view cluster;
  std::string_view name;
  std::string_view user;
  std::string_view account;
  std::string_view qos;
  std::string_view partition;
  std::optional<std::string_view> nodes;  ///< Empty if it has none; nothing if that is not told.
  Gpus allocated;
  Gpus requested;
  std::optional<double> time_limit_s;
  std::optional<Time> waiting_since;  ///< When it became eligible to run.
  std::optional<Time> start;
  std::string_view exit_code;  ///< `STATUS:SIGNAL`
  std::string_view failed_node;
  std::string_view wait_reason;  ///< squeue's word for why it waits.
};

/// For the nodes that an input's sinfo has shown to be shared, how many shards or MPS units make
/// one GPU. A job's record does not say.
struct SharesPerGpu {
  std::map<std::string, Gpus> nodes;
};

/// Each sends one event, or skips a job that has no GPUs.
void report_waiting(const SlurmJob& job, Output& output);
void report_running(const SlurmJob& job, Output& output);
void report_finished(const SlurmJob& job, Time end, const SlurmState& stated, Output& output);

}  // namespace fleetpulse::formats
