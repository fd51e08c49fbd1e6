#include "base/http/url.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "base/http/problem.h"

namespace fleetpulse::http {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// The text before and after the first `separator`.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == kNowhere ? std::string_view{} : text.substr(at + 1)};
}

std::vector<std::string_view> nonempty_parts(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const auto [part, rest] = cut(text, separator);
    if (!part.empty()) {
      parts.push_back(part);
    }
    text = rest;
  }
  return parts;
}

template <class Integer>
bool read_whole(std::string_view text, Integer& value, int base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc{} && end == text.end();
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (digits.size() != 2 || !read_whole(digits, byte, 16) || byte == 0) {
        throw Problem(kBadRequest, fmt::format("'%{}' is not an escape that a URL may hold here; "
                                               "write a percent sign as %25",
                                               digits));
      }
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::string form_decode(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  Address address{.host = std::string(host)};
  if (colon == kNowhere || host.empty() || !read_whole(text.substr(colon + 1), address.port, 10)) {
    throw std::invalid_argument(fmt::format("'{}' is not HOST:PORT, such as 127.0.0.1:9840", text));
  }
  return address;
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
  const auto [authority, path] = cut(text, '/');
  if (authority.find('@') != kNowhere) {
    throw std::invalid_argument("a URL cannot hold a user or a password; set FLEETPULSE_TOKEN");
  }
  const bool has_port = authority.find(':') != kNowhere && !authority.ends_with(']');
  const char* const usual_port = has_tls ? ":443" : ":80";
  BaseUrl url{.address = Address::parse(std::string(authority) + (has_port ? "" : usual_port)),
              .has_tls = has_tls};
  for (const std::string_view segment : nonempty_parts(path, '/')) {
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
  constexpr std::size_t kMappedAt = 12;  // Where an IPv6 address holds an IPv4 one.
  in6_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return address.s6_addr[0] == IN_LOOPBACKNET;
  }
  return inet_pton(AF_INET6, host.c_str(), &address) == 1 &&
         (IN6_IS_ADDR_LOOPBACK(&address) ||
          (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[kMappedAt] == IN_LOOPBACKNET));
}

Target Target::parse(std::string_view text) {
  const auto [path, query] = cut(text, '?');
  Target target;
  for (const std::string_view segment : nonempty_parts(path, '/')) {
    target.segments.push_back(percent_decode(segment));
  }
  for (const std::string_view parameter : nonempty_parts(query, '&')) {
    const auto [name, value] = cut(parameter, '=');
    const auto [entry, is_new] = target.query.emplace(form_decode(name), form_decode(value));
    if (!is_new) {
      throw Problem(kBadRequest, fmt::format("'{}' is given twice", entry->first), entry->first);
    }
  }
  return target;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view kUnreserved = "-._~";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (absl::ascii_isalnum(byte) || kUnreserved.find(letter) != kNowhere) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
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
