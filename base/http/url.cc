#include "base/http/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>
#include <stdexcept>
#include <utility>

#include "base/http/problem.h"
#include "base/numbers.h"
#include "base/text.h"

namespace fleetpulse::http {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// Copies and frees a string that libcurl allocated.
std::string take_curl_string(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  if (!owned) {
    throw std::length_error("the text is too long for a URL");
  }
  return text;
}

std::vector<std::string> nonempty_parts(std::string_view text, char separator) {
  return absl::StrSplit(std::string{text}, separator, absl::SkipEmpty());
}

std::string percent_decode(const std::string& text) {
  // libcurl would keep a malformed escape as it is, and decode a NUL.
  for (auto at = text.find('%'); at != kNowhere; at = text.find('%', at + 1)) {
    const std::string digits = text.substr(at + 1, 2);
    if (digits.size() != 2 || !absl::ascii_isxdigit(digits[0]) ||
        !absl::ascii_isxdigit(digits[1]) || digits == "00") {
      throw Problem(kBadRequest, fmt::format("'%{}' is not an escape that a URL may hold here; "
                                             "write a percent sign as %25",
                                             digits));
    }
  }
  return take_curl_string(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr));
}

std::string form_decode(std::string_view text) {
  return percent_decode(absl::StrReplaceAll(std::string{text}, {{"+", " "}}));
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  const auto port = parse_plain<std::uint16_t>(text.substr(colon + 1));
  if (colon == kNowhere || host.empty() || !port) {
    throw std::invalid_argument(fmt::format("'{}' is not HOST:PORT, such as 127.0.0.1:9840", text));
  }
  return {std::string(host), *port};
}

std::string Address::to_string() const {
  return host.find(':') == kNowhere ? fmt::format("{}:{}", host, port)
                                    : fmt::format("[{}]:{}", host, port);
}

BaseUrl BaseUrl::parse(std::string_view text) {
  const bool has_tls = text.starts_with("https://");
  if (has_tls || text.starts_with("http://")) {
    text.remove_prefix(text.find("//") + 2);
  } else if (text.find("://") != kNowhere) {
    throw std::invalid_argument("a daemon's URL begins with http:// or https://");
  }
  const std::string_view authority = take_until(text, '/');
  if (authority.find('@') != kNowhere) {
    throw std::invalid_argument("a URL cannot hold a user or a password; set FLEETPULSE_TOKEN");
  }
  const bool has_port = authority.find(':') != kNowhere && !authority.ends_with(']');
  const char* const usual_port = has_tls ? ":443" : ":80";
  BaseUrl url{.address = Address::parse(std::string(authority) + (has_port ? "" : usual_port)),
              .has_tls = has_tls};
  for (const std::string& segment : nonempty_parts(text, '/')) {
    url.path_prefix.append("/").append(segment);
  }
  return url;
}

std::string BaseUrl::to_string() const {
  return fmt::format("{}://{}{}", has_tls ? "https" : "http", address.to_string(), path_prefix);
}

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_loopback(const std::string& host) {
  constexpr std::size_t kMappedAt = 12;  // The first byte of a mapped IPv4 address.
  in6_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return address.s6_addr[0] == IN_LOOPBACKNET;
  }
  return inet_pton(AF_INET6, host.c_str(), &address) == 1 &&
         (IN6_IS_ADDR_LOOPBACK(&address) ||
          (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[kMappedAt] == IN_LOOPBACKNET));
}

Target Target::parse(std::string_view text) {
  Target target;
  for (const std::string& segment : nonempty_parts(take_until(text, '?'), '/')) {
    target.segments.push_back(percent_decode(segment));
  }
  for (const std::string& parameter : nonempty_parts(text, '&')) {
    std::string_view value = parameter;
    const std::string_view name = take_until(value, '=');
    const auto [entry, is_new] = target.query.emplace(form_decode(name), form_decode(value));
    if (!is_new) {
      throw Problem(kBadRequest, fmt::format("'{}' is given twice", entry->first), entry->first);
    }
  }
  return target;
}

std::string percent_encode(std::string_view text) {
  // libcurl reads a length of 0 as "up to the first NUL".
  return text.empty() ? ""
                      : take_curl_string(
                            curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

std::string with_query(std::string_view path, const Fields& query) {
  std::string target(path);
  char separator = '?';
  for (const auto& [name, value] : query) {
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), percent_encode(name),
                          percent_encode(value));
  }
  return target;
}

}  // namespace fleetpulse::http
