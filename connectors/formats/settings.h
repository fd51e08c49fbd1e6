#pragma once

// What users say about a topic or a file. The configuration file, the command line and a URL's
// query all come down to one list of keys and values, which `configure` alone interprets.

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "connectors/formats/decoder.h"

namespace fleetpulse::formats {

/// Keys are dotted, as in `power.unit`. A repeated key adds to a list, or else the last one wins.
using SettingList = std::vector<std::pair<std::string, std::string>>;

/// An unknown key or an unusable value. The message is the key and then the complaint.
class SettingError : public std::invalid_argument {
 public:
  SettingError(std::string_view key, const std::string& complaint)
      : std::invalid_argument{std::string{key} + " " + complaint}, key_bytes_{key.size()} {}

  std::string_view key() const { return {what(), key_bytes_}; }
  std::string_view complaint() const { return what() + key_bytes_ + 1; }

 private:
  std::size_t key_bytes_;
};

/// Gives `options` with `format`, `cluster` and `time_zone` replaced where `settings` has them, and
/// with a `source` made of all the other keys. Throws SettingError.
DecodeOptions configure(DecodeOptions options, const SettingList& settings);

/// The settings that `options.source` was made of, as a URL's query. Empty for the defaults.
std::string save_source(const DecodeOptions& options);

/// Reads `key=value&key=value`, as `save_source` writes it. Throws SettingError.
SettingList parse_settings(std::string_view query);

}  // namespace fleetpulse::formats
