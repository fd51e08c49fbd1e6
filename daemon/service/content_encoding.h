#pragma once

#include <string>
#include <string_view>

#include "base/http/message.h"

namespace fleetpulse::service {

bool is_gzip(std::string_view body);

/// Throws an http::Problem unless `Content-Encoding` is absent, `identity`, or gzip and true.
void check_content_encoding(const http::Request& request);

/// What a gzip body holds, and any other body as it is. Throws an http::Problem if it is damaged or
/// holds too much.
std::string unpacked(const std::string& body);

}  // namespace fleetpulse::service
