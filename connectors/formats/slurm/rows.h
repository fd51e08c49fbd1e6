#pragma once

// Each reports one row as events, a rejection or a skip.

#include "connectors/formats/output.h"
#include "connectors/formats/slurm/layout.h"
#include "connectors/formats/slurm/poll.h"

namespace fleetpulse::formats {

/// `command` is `kSacct` or `kSqueue`.
void read_job_row(const SlurmRow& row, Format command, SlurmPoll& poll, Output& output);

/// `polled` dates a state that sinfo gives no time for.
void read_node_row(const SlurmRow& row, Time polled, Output& output);

/// For a cell that should hold a time.
Rejection not_a_slurm_time(SlurmColumn column, std::string_view cell);

}  // namespace fleetpulse::formats
