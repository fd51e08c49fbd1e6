#pragma once

// Slurm's records can carry a job's whole batch script, and scripts hold secrets.

#include <string>
#include <string_view>

#include "events/rejection.h"

namespace fleetpulse::formats {

/// Whether `text`, which need not be valid JSON, has a member named `script`.
bool holds_batch_script(std::string_view text);

/// What a rejection keeps of `text`: its start, as valid UTF-8, without any `script` member's
/// value. If `reason` leaves doubt about where that value ends, nothing after it is kept either.
std::string rejected_text(std::string_view text, RejectReason reason);

}  // namespace fleetpulse::formats
