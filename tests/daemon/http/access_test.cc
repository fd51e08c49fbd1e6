#include "daemon/http/access.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace fleetpulse::http {
namespace {

int status_of(const AccessPolicy& policy, Right needed, Fields headers = {},
              const char* method = "POST") {
  const auto refusal = policy.refusal_of({.method = method, .headers = std::move(headers)}, needed);
  return refusal ? refusal->status : 200;
}

Fields bearing(const std::string& token) {
  return {{"authorization", "Bearer " + token}};
}

/// The statuses of a read and a write: with no token, with the read token, with the write token.
std::string statuses(const AccessPolicy& policy) {
  std::string all;
  for (const Fields& headers : {Fields{}, bearing("reader"), bearing("writer")}) {
    all += (all.empty() ? "" : ", ") + std::to_string(status_of(policy, Right::kRead, headers)) +
           " " + std::to_string(status_of(policy, Right::kWrite, headers));
  }
  return all;
}

TEST(AccessTest, RightsFollowTheTokensAndTheAddress) {
  const Tokens readers({"former-reader", "reader"});
  const Tokens writers({"writer"});
  EXPECT_EQ(statuses({}), "200 200, 200 200, 200 200");
  EXPECT_EQ(statuses({.is_on_loopback = false}), "200 403, 200 403, 200 403");
  for (const bool is_on_loopback : {true, false}) {
    EXPECT_EQ(statuses({{}, writers, is_on_loopback}), "200 401, 200 401, 200 200");
    EXPECT_EQ(statuses({readers, {}, is_on_loopback}), "401 403, 200 403, 401 403");
    EXPECT_EQ(statuses({readers, writers, is_on_loopback}), "401 401, 200 403, 200 200");
    EXPECT_EQ(status_of({readers, writers, is_on_loopback}, Right::kNone), 200);
  }
}

TEST(AccessTest, OnlyAWholeTokenCountsAsBearerOrAsAPassword) {
  const AccessPolicy policy{.read_tokens = Tokens({"a:b"})};
  const auto status = [&](const char* value) {
    return status_of(policy, Right::kRead, {{"authorization", value}});
  };
  for (const char* right : {"Bearer a:b", "bearer  a:b", "Basic bWU6YTpi", "Basic OmE6Yg=="}) {
    EXPECT_EQ(status(right), 200) << right;
  }
  for (const char* wrong : {"", "Bearer", "Bearer a:", "Bearer a:bb", "Bearer A:B", "a:b",
                            "Basic a:b", "Basic YTpi", "Digest a:b"}) {
    EXPECT_EQ(status(wrong), 401) << wrong;
  }
}

TEST(AccessTest, ABrowserIsAskedForAPassword) {
  const AccessPolicy policy{.read_tokens = Tokens({"reader"})};
  const auto challenge = [&](const char* agent) {
    return policy.refusal_of({.headers = {{"user-agent", agent}}}, Right::kRead)
        ->headers.at("WWW-Authenticate");
  };
  EXPECT_EQ(challenge("Mozilla/5.0 (X11)"), R"(Basic realm="fleetpulse")");
  EXPECT_EQ(challenge("curl/7.88"), R"(Bearer realm="fleetpulse")");
}

TEST(AccessTest, OnlyTheDaemonsOwnPageMayPost) {
  const AccessPolicy policy{.write_tokens = Tokens({"writer"})};
  const auto status = [&](Fields headers, const char* method = "POST") {
    headers.merge(bearing("writer"));  // A browser attaches a password that it has kept.
    headers["host"] = "localhost:9840";
    return status_of(policy, Right::kRead, std::move(headers), method);
  };
  EXPECT_EQ(status({{"origin", "http://localhost:9840"}}), 200);
  EXPECT_EQ(status({{"origin", "https://proxy.example"}, {"sec-fetch-site", "same-origin"}}), 200);
  for (const char* origin : {"http://localhost:3000", "http://localhost:9840.example", "null"}) {
    EXPECT_EQ(status({{"origin", origin}}), 403) << origin;
  }
  EXPECT_EQ(status({{"sec-fetch-site", "same-site"}}), 403);
  EXPECT_EQ(status({{"sec-fetch-site", "cross-site"}}), 403);
  EXPECT_EQ(status({{"sec-fetch-site", "cross-site"}}, "GET"), 200);  // A link to the page.
}

TEST(AccessTest, WithoutATokenAStrangeHostNameIsRefused) {
  const auto status = [](const AccessPolicy& policy, const char* host, Fields headers = {}) {
    headers["host"] = host;
    return status_of(policy, Right::kRead, std::move(headers), "GET");
  };
  const AccessPolicy named{.write_tokens = Tokens({"writer"}), .allowed_hosts = {"Fleet.example"}};
  for (const char* host : {"127.0.0.1:9840", "[::1]:9840", "LOCALHOST", "a.localhost:1",
                           "fleet.example:9840", "fleet.example."}) {
    EXPECT_EQ(status(named, host), 200) << host;
  }
  for (const char* host : {"other.example", "localhost.example", "127.0.0.1.example:9840"}) {
    EXPECT_EQ(status(named, host), 403) << host;
    EXPECT_EQ(status(named, host, bearing("writer")), 200) << host;
  }
  EXPECT_EQ(status({}, "other.example"), 403);
  EXPECT_EQ(status({.is_on_loopback = false}, "other.example"), 200);
  EXPECT_EQ(status({.is_on_loopback = false, .allowed_hosts = {"a"}}, "other.example"), 403);
}

TEST(AccessTest, ARouteThatIsNotAGetNeedsTheRightToWriteUnlessItSaysOtherwise) {
  Right asked = Right::kNone;
  Router router([&](const Request& /*head*/, Right needed) {
    asked = needed;
    return std::nullopt;
  });
  router.add({.method = "GET", .path = "/a"}, {});
  router.add({.method = "POST", .path = "/a"}, {});
  router.add({.method = "POST", .path = "/b", .needs = Right::kRead}, {});
  const auto needed = [&](const char* method, const char* target) {
    router.refusal_of({method, target});
    return asked;
  };
  EXPECT_EQ(needed("HEAD", "/a"), Right::kRead);
  EXPECT_EQ(needed("POST", "/a"), Right::kWrite);
  EXPECT_EQ(needed("POST", "/b"), Right::kRead);
  EXPECT_EQ(needed("POST", "//%61/?x=1"), Right::kWrite);
}

}  // namespace
}  // namespace fleetpulse::http
