#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/http/router.h"

namespace fleetpulse::http {

/// A set of secrets, kept as digests. A look-up takes constant time, so timing reveals none.
class Tokens {
 public:
  Tokens() = default;
  explicit Tokens(const std::vector<std::string>& tokens);

  bool empty() const { return digests_.empty(); }
  bool contains(std::string_view token) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest digest_of(std::string_view token);

  std::vector<Digest> digests_;
};

/// Who may do what. A pure function of the request; docs/security.md gives the rules.
struct AccessPolicy {
  Tokens read_tokens;
  Tokens write_tokens;
  bool is_on_loopback = true;
  std::vector<std::string> allowed_hosts;  ///< Besides IP addresses and `localhost`.

  /// The 401 or 403 for a request that lacks the right; nothing if it may go on. A router's Guard.
  std::optional<Response> refusal_of(const Request& head, Right needed) const;

  /// What a caller without a token may do.
  Right anonymous_right() const;

  /// A sentence for the log.
  std::string describe() const;
};

}  // namespace fleetpulse::http
