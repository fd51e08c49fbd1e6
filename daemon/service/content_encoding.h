#pragma once

#include <string>
#include <string_view>

#include "base/http/message.h"

namespace fleetpulse::service {

bool is_gzip(std::string_view body);

/// Throws an http::Problem unless `Content-Encoding` is absent, `identity`, or gzip on a gzip body.
void check_content_encoding(const http::Request& request);

/// Decompresses a gzip body, and returns any other as it is. Throws an http::Problem if the gzip
/// data is damaged or unpacks to more than kMaxMessageBytes.
std::string unpacked(const std::string& body);

}  // namespace fleetpulse::service
