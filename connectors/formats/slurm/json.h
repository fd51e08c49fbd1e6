#pragma once

// The `--json` of sacct, squeue and sinfo, and slurmrestd's answers, which have the same shapes.

#include "connectors/formats/json/value.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Whether `object` is a command's whole output, or one of its jobs or nodes.
bool is_slurm_json(JsonValue object);

/// Reads each job or node as the row that the command's table would have.
void read_slurm_json(JsonValue object, Output& output);

/// slurmrestd's answers for nodes, the whole queue and accounting. Any of them may be missing.
struct SlurmAnswers {
  JsonValue nodes;
  JsonValue queue;
  JsonValue accounting;
};

/// Reads the answers as one poll, which was made at `time`.
void read_slurm_answers(const SlurmAnswers& answers, Time time, Output& output);

}  // namespace fleetpulse::formats
