#include "daemon/service/content_encoding.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "base/http/problem.h"
#include "connectors/formats/input/gzip.h"
#include "events/limits.h"

namespace fleetpulse::service {

bool is_gzip(std::string_view body) {
  return body.starts_with("\x1F\x8B");
}

void check_content_encoding(const http::Request& request) {
  const auto header = request.headers.find("content-encoding");
  const std::string coding =
      header == request.headers.end() ? "" : absl::AsciiStrToLower(header->second);
  if (coding.empty() || coding == "identity") {
    return;
  }
  if (coding != "gzip" && coding != "x-gzip") {
    throw http::Problem(http::kUnsupportedMediaType,
                        fmt::format("the encoding '{}' is not read; use gzip, or none", coding),
                        "Content-Encoding");
  }
  if (!request.body.empty() && !is_gzip(request.body)) {
    throw http::Problem(http::kBadRequest, "the body is said to be gzip, and is not",
                        "Content-Encoding");
  }
}

std::string unpacked(const std::string& body) {
  if (!is_gzip(body)) {
    return body;
  }
  formats::Input packed{body};
  formats::GzipBuffer gzip{packed};
  std::string content = gzip.read_message();
  if (content.size() > kMaxMessageBytes) {
    throw http::Problem(http::kContentTooLarge,
                        fmt::format("a body may hold {} bytes once unpacked", kMaxMessageBytes),
                        "body");
  }
  if (!gzip.damage().empty()) {
    throw http::Problem(http::kBadRequest, "the gzip data is damaged or cut short", "body");
  }
  return content;
}

}  // namespace fleetpulse::service
