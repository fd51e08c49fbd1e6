#pragma once

// Secrets are read only by the commands that need them, so that anyone may use the daemon's
// configuration for a report. These functions throw ConfigError, which never shows a secret.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/config/config.h"

namespace fleetpulse {

/// The file's text, without the line break at its end. Errors name it as `setting`.
std::string read_secret_file(const std::filesystem::path& file, std::string_view setting);

/// The tokens, one a line. An empty source gives no tokens, but an empty file is an error.
/// Errors name `text_setting` or `file_setting`, whichever was read.
std::vector<std::string> read_tokens(const TokenSource& source, std::string_view text_setting,
                                     std::string_view file_setting);

/// `config.kafka`, with the properties that are kept in files of their own.
kafka::Settings with_secrets(const Config& config);

}  // namespace fleetpulse
