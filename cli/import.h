#pragma once

// What `ingest` and `send` do to make their files one import.

#include <string>

#include "answers/input/doubled_history.h"
#include "cli/input.h"

namespace fleetpulse::cli {

/// Gives `options` a new import's id, and returns the event that begins that import.
Event begin_import(const Arguments& arguments, formats::DecodeOptions& options);

/// Reads the files once ahead of their import, for the check against a doubled history.
answers::JobEndSample sample_job_ends(InputFiles& files, const formats::DecodeOptions& options);

}  // namespace fleetpulse::cli
