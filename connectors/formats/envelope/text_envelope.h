#pragma once

// The prefixes that dmesg, /dev/kmsg, syslog and container runtimes put before a line.

#include <string_view>

namespace fleetpulse::formats {

/// Views into a line. What no prefix states is empty. Where prefixes nest, the innermost wins.
struct TextEnvelope {
  std::string_view text;
  std::string_view host;
  std::string_view time;  ///< As written: see `read_log_time`.
  std::string_view structured_data;
  bool wrapped = false;  ///< Whether the line had any prefix.
};

TextEnvelope unwrap_text(std::string_view line);

/// The value of a parameter in RFC 5424 structured data, with its escapes as written.
std::string_view structured_value(std::string_view data, std::string_view name);

}  // namespace fleetpulse::formats
