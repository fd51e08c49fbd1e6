#include "daemon/http/access.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "base/http/problem.h"
#include "base/http/url.h"

namespace fleetpulse::http {
namespace {

/// Empty if the request lacks the header.
std::string header(const Request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? "" : found->second;
}

/// A bearer token, or the password of Basic authentication, which is how a browser can give one.
std::string token_in(const Request& request) {
  const std::string value = header(request, "authorization");
  const std::size_t space = std::min(value.find(' '), value.size());
  const std::string scheme = absl::AsciiStrToLower(value.substr(0, space));
  std::string credentials = value.substr(space);
  absl::StripAsciiWhitespace(&credentials);
  if (scheme == "bearer") {
    return credentials;
  }
  std::string user_and_password;
  return scheme == "basic" && absl::Base64Unescape(credentials, &user_and_password)
             ? user_and_password.substr(user_and_password.find(':') + 1)
             : "";
}

Right right_of(const std::string& token, const AccessPolicy& policy) {
  if (token.empty()) {
    return Right::kNone;
  }
  if (policy.write_tokens.contains(token)) {
    return Right::kWrite;
  }
  return policy.read_tokens.contains(token) ? Right::kRead : Right::kNone;
}

/// Whether a browser sent the request for a page that the daemon did not serve. A page can forge
/// neither `Origin` nor `Sec-Fetch-Site`. The latter survives a proxy, but browsers send it only to
/// HTTPS and to localhost.
bool is_from_foreign_page(const Request& request) {
  if (const std::string site = header(request, "sec-fetch-site"); !site.empty()) {
    return site != "same-origin" && site != "none";
  }
  const std::string origin = header(request, "origin");
  const std::string host = header(request, "host");
  return !origin.empty() && !absl::EqualsIgnoreCase(origin, "http://" + host) &&
         !absl::EqualsIgnoreCase(origin, "https://" + host);
}

/// The `Host` header without its port, brackets or final dot.
std::string host_name_in(const Request& request) {
  const std::string host = absl::AsciiStrToLower(header(request, "host"));
  if (host.starts_with('[')) {
    return host.substr(1, host.find(']') - 1);
  }
  std::string name = host.substr(0, host.find(':'));
  return name.ends_with('.') ? name.erase(name.size() - 1) : name;
}

/// Guards against DNS rebinding, in which a site points its own name at this daemon so that its
/// page counts as the same origin. Beyond loopback, the check needs `allowed_hosts` to be set.
bool is_trusted_host(const std::string& name, const AccessPolicy& policy) {
  if (!policy.is_on_loopback && policy.allowed_hosts.empty()) {
    return true;
  }
  return name.empty() || is_ip_address(name) || name == "localhost" ||
         name.ends_with(".localhost") ||
         std::ranges::any_of(policy.allowed_hosts, [&](const std::string& allowed) {
           return absl::EqualsIgnoreCase(allowed, name);
         });
}

Response forbid(const std::string& why) {
  return Problem(kForbidden, why).to_response();
}

Response ask_for_token(const Request& request, Right needed, bool was_given) {
  const char* const kind = needed == Right::kWrite ? "write" : "read";
  Response response =
      Problem(kUnauthorized,
              was_given ? fmt::format("the token is not known; this route needs a {} token", kind)
                        : fmt::format("this route needs a {} token", kind))
          .to_response();
  // A browser prompts only for Basic, and not all browsers read two challenges in one header.
  const bool is_browser = header(request, "user-agent").starts_with("Mozilla/");
  response.headers["WWW-Authenticate"] =
      fmt::format(R"({} realm="fleetpulse")", is_browser ? "Basic" : "Bearer");
  return response;
}

const char* why_writing_is_off(const AccessPolicy& policy) {
  return policy.is_on_loopback ? "there is a read token but no write token"
                               : "the daemon listens beyond loopback with no write token";
}

}  // namespace

Tokens::Tokens(const std::vector<std::string>& tokens) {
  std::ranges::transform(tokens, std::back_inserter(digests_), digest_of);
}

bool Tokens::contains(std::string_view token) const {
  const Digest given = digest_of(token);
  int matches = 0;
  for (const Digest& digest : digests_) {
    matches += static_cast<int>(CRYPTO_memcmp(digest.data(), given.data(), given.size()) == 0);
  }
  return matches > 0;
}

Tokens::Digest Tokens::digest_of(std::string_view token) {
  Digest digest{};
  if (EVP_Digest(token.data(), token.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
  return digest;
}

Right AccessPolicy::anonymous_right() const {
  if (!read_tokens.empty()) {
    return Right::kNone;
  }
  return write_tokens.empty() && is_on_loopback ? Right::kWrite : Right::kRead;
}

std::optional<Response> AccessPolicy::refusal_of(const Request& head, Right needed) const {
  if (needed == Right::kNone) {
    return std::nullopt;
  }
  if (head.method != "GET" && head.method != "HEAD" && is_from_foreign_page(head)) {
    return forbid("a web page of another origin may not post here");
  }
  const std::string token = token_in(head);
  const Right given = right_of(token, *this);
  if (given >= needed) {
    return std::nullopt;
  }
  if (anonymous_right() >= needed) {
    const std::string host = host_name_in(head);
    if (is_trusted_host(host, *this)) {
      return std::nullopt;
    }
    return forbid(fmt::format(
        "the daemon does not answer to the name '{}'; add it to allowed_hosts if it should", host));
  }
  if (needed == Right::kWrite && write_tokens.empty()) {
    return forbid(
        fmt::format("writing is off, since {}; set write_token_file", why_writing_is_off(*this)));
  }
  return given == Right::kRead ? forbid("this route needs a write token, and that is a read token")
                               : ask_for_token(head, needed, !token.empty());
}

std::string AccessPolicy::describe() const {
  if (anonymous_right() == Right::kWrite) {
    return "anyone on this machine may read and write";
  }
  return fmt::format(
      "{}, and writing {}", read_tokens.empty() ? "anyone may read" : "reading needs a token",
      write_tokens.empty() ? fmt::format("is off, since {}", why_writing_is_off(*this))
                           : "needs a write token");
}

}  // namespace fleetpulse::http
