// The client against servers on loopback. tests/e2e/test_access.py covers TLS.

#include "connectors/http/client.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <future>
#include <stdexcept>
#include <thread>

#include "daemon/http/server.h"

namespace fleetpulse::http {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

class ClientTest : public testing::Test {
 protected:
  ClientTest() {
    const auto mirror = [](const Call& call, const Responder& respond) {
      std::string text = call.request.method + " " + call.request.target;
      for (const auto& [name, value] : call.request.headers) {
        text += name == "host" ? "" : fmt::format(" {}={}", name, value);
      }
      respond({.body = text});
    };
    Router router([](const Request& /*head*/, Right /*needed*/) { return std::nullopt; });
    router.add({.method = "GET", .path = "/mirror/{rest}"}, mirror);
    router.add({.method = "POST", .path = "/mirror/{rest}"}, mirror);
    router.add({.method = "GET", .path = "/moved"}, [](const Call&, const Responder& respond) {
      respond({.status = 302, .headers = {{"Location", "/mirror/a"}}});
    });
    router.add({.method = "GET", .path = "/hold"},
               [this](const Call&, const Responder& respond) { held.set_value(respond); });
    server.start(std::move(router));
  }

  Server server{{"127.0.0.1", 0}};
  const BaseUrl url{server.address()};
  std::promise<Responder> held;
};

TEST_F(ClientTest, SendsTheTargetAsGivenAndNoHeaderOfItsOwn) {
  Client client({url.address, "/mirror"}, {.token = "secret"});
  EXPECT_EQ(client.send({"POST", "/a/../b", {{"X-A", "1"}}, std::string(2'000'000, '\0')}).body,
            "POST /mirror/a/../b authorization=Bearer secret content-length=2000000 x-a=1");
  EXPECT_EQ(client.send({.target = "/%2F"}).body, "GET /mirror/%2F authorization=Bearer secret");
  EXPECT_EQ(Client(url).send({"POST", "/mirror/a"}).body, "POST /mirror/a content-length=0");
}

TEST_F(ClientTest, KeepsItsConnection) {
  Server single({"127.0.0.1", 0}, {.connections = 1, .idle_when_full = kHour});
  single.start(Router([](const Request& /*head*/, Right /*needed*/) { return std::nullopt; }));
  Client client({single.address()});
  EXPECT_EQ(client.send({.target = "/none"}).status, kNotFound);
  EXPECT_EQ(Client({single.address()}).send({.target = "/none"}).status, kUnavailable);
  EXPECT_EQ(client.send({.target = "/none"}).status, kNotFound);
}

TEST_F(ClientTest, FollowsNoRedirect) {
  EXPECT_EQ(Client(url).send({.target = "/moved"}).status, 302);
}

// NOLINTBEGIN(concurrency-mt-unsafe): the server's thread does not read the environment
TEST_F(ClientTest, IgnoresTheProxyVariables) {
  const Server silent_proxy({"127.0.0.1", 0});
  unsetenv("no_proxy");
  unsetenv("NO_PROXY");
  setenv("http_proxy", BaseUrl{silent_proxy.address()}.to_string().c_str(), 1);
  EXPECT_EQ(Client(url, {}, 30s).send({.target = "/mirror/a"}).status, 200);
  unsetenv("http_proxy");
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(ClientTest, RefusesAResponsePastItsLimitAndGoesOn) {
  Client client(url, {}, kMinute, std::string_view{"GET /mirror/a"}.size());
  EXPECT_THAT(failure_of([&] { client.send({.target = "/mirror/ab"}); }),
              EndsWith("is over 13 bytes"));
  EXPECT_EQ(client.send({.target = "/mirror/a"}).body, "GET /mirror/a");
}

TEST_F(ClientTest, TimesOutOnASlowServerButNotOnASlowReader) {
  const BodyReader slow = [](std::string_view) { std::this_thread::sleep_for(2500ms); };
  EXPECT_EQ(Client(url, {}, 2s).send({.target = "/mirror/a"}, slow).status, 200);
  EXPECT_THAT(failure_of([&] { Client(url, {}, 200ms).send({.target = "/hold"}, slow); }),
              HasSubstr("timed out"));
  held.get_future().get()({});
}

TEST_F(ClientTest, AFailureNamesItsCause) {
  EXPECT_THAT(failure_of([&] { Client(url, {}, 200ms).send({.target = "/hold"}); }),
              HasSubstr("timed out"));
  held.get_future().get()({});
  EXPECT_THAT(failure_of([&] { Client(BaseUrl{{url.address.host + "#", url.address.port}}); }),
              HasSubstr("hostname"));
  server.stop(kMinute);
  EXPECT_EQ(failure_of([&] { Client(url).send({.target = "/mirror/a"}); }),
            "no answer from a daemon at " + url.to_string() + ": Connection refused");
}

}  // namespace
}  // namespace fleetpulse::http
