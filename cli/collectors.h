#pragma once

// What --slurm, --kubernetes and --prometheus mean.

#include <string>
#include <vector>

#include "answers/input/doubled_history.h"
#include "cli/commands.h"
#include "cli/input.h"

namespace fleetpulse::cli {

bool names_collectors(const Arguments& arguments);

/// The configuration's collectors, and one more for each flag that matches none of them. A flag
/// matches the tables of its type, and `--prometheus` those with its URL. `--cluster` and `--set`
/// apply to what the flags name.
std::vector<collectors::Settings> with_flags(const Arguments& arguments,
                                             std::vector<collectors::Settings> configured);

/// Reads each collector that the flags name once, between `--from` and `--to`. One that fails is
/// reported and noted in `tally`, and the others go on. Throws if all of them fail. Returns a
/// sample of the ends that were read.
answers::JobEndSample ingest_collected(const Arguments& arguments, const Config& config,
                                       const std::string& import_id, ingest::Ingester& ingester,
                                       Tally& tally);

}  // namespace fleetpulse::cli
