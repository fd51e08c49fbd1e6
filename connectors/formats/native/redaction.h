#pragma once

// Input can hold secrets anywhere: in a pod's environment, a batch script, a command line. So a
// rejection shows only what is known to be harmless, and never the input as it came.

#include <string>
#include <string_view>

#include "connectors/formats/native/record.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// Whether the record's `type` is that of an event, or a misspelling of one.
bool names_event_type(const Record& record);

/// The event's own fields as JSON, without free text, lists and features. Empty if it is no event.
std::string harmless_text(const Record& record);
/// The same for a native event in JSON, which may be cut short. Empty for any other text.
std::string harmless_text(std::string_view json);

/// `message` with "..." for each quotation that could be a piece of shell or a token.
std::string mask_risky_quotations(std::string_view message);
/// `message` with "..." for every quotation.
std::string mask_quotations(std::string_view message);

/// Redacts a rejection that was not made by this release's decoder. Returns whether it changed.
bool redact(Rejection& rejection);

}  // namespace fleetpulse::formats
