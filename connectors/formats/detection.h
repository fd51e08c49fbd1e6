#pragma once

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

/// What an input's first lines show. Unless it is a table, each record is detected on its own.
struct Detection {
  const FormatEntry* table = nullptr;
  bool is_log = false;
};

/// Consumes nothing, and looks no further than the first line that it recognises.
Detection detect(Input& input, const DecodeOptions& options);

}  // namespace fleetpulse::formats
