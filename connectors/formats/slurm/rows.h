#pragma once

// Each function reports one row of a table as events, a rejection or a skip.

#include "connectors/formats/output.h"
#include "connectors/formats/slurm/layout.h"
#include "connectors/formats/slurm/poll.h"

namespace fleetpulse::formats {

/// `command` is `kSacct` or `kSqueue`.
void read_job_row(const SlurmRow& row, Format command, SlurmPoll& poll, Output& output);

/// `polled` dates a state that sinfo gives no time for.
void read_node_row(const SlurmRow& row, Time polled, Output& output);

}  // namespace fleetpulse::formats
