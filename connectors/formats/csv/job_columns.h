#pragma once

// The headings of job tables, as public traces and sites' own exports write them.

#include <string_view>

#include "connectors/formats/csv/header.h"

namespace fleetpulse::formats {

/// Gives free columns the fields that their headings would mean in a table of jobs.
void name_job_columns(CsvHeader& header, const DecodeOptions& options);

/// Whether each row is a whole job: the columns say when it ran, and fit no other type of event.
bool is_job_table(const CsvHeader& header);

/// What turns a column's numbers into whole GPUs: a thousandth for `gpu_milli`, and usually 1.
double gpus_per_unit(std::string_view heading);

/// Whether a job table's cell holds a value of its field. `Unknown` as a time, -1 as a wait and a
/// count under `nodes` do not.
bool holds_job_value(const CsvColumn& column, std::string_view cell);

}  // namespace fleetpulse::formats
