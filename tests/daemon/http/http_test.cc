#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <future>
#include <list>
#include <string>
#include <thread>

#include "connectors/http/client.h"
#include "daemon/http/server.h"

namespace fleetpulse::http {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// A connection that sends exactly the bytes that it is given.
class RawConnection {
 public:
  explicit RawConnection(const Server& server) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval timeout{.tv_sec = 30};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(server.address().port),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  RawConnection(const RawConnection&) = delete;
  RawConnection& operator=(const RawConnection&) = delete;
  ~RawConnection() { close(socket_); }

  RawConnection& write(std::string_view bytes) {
    EXPECT_EQ(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
    return *this;
  }

  void finish_sending() const { shutdown(socket_, SHUT_WR); }

  /// Returns false once the server has closed.
  bool try_write(std::string_view bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) >= 0;
  }

  /// Until `ending` has come, or without one until the server closes.
  std::string read(std::string_view ending = {}) const {
    std::string text;
    std::array<char, 4096> block{};
    while (ending.empty() || !text.ends_with(ending)) {
      const ssize_t size = recv(socket_, block.data(), block.size(), 0);
      EXPECT_GE(size, 0) << "the server neither answered nor closed";
      if (size <= 0) {
        break;
      }
      text.append(block.data(), static_cast<std::size_t>(size));
    }
    return text;
  }

 private:
  int socket_;
};

class HttpTest : public testing::Test {
 protected:
  void start(const Limits& limits = {}) {
    const auto echo = [](Call call, const Responder& respond) {
      respond({.body = std::move(call.request.body) + "."});
    };
    const auto describe = [](const Call& call, const Responder& respond) {
      call.parameters.integer("limit", 1, 10);
      respond({.body = with_query("", call.parameters.values())});
    };
    const auto hold = [this](const Call& call, const Responder& respond) {
      has_hung_up = call.has_hung_up;
      held.set_value(respond);
    };
    const auto fail = [](const Call&, const Responder&) { throw std::logic_error("broken"); };
    Router router([](const Request& head, Right /*needed*/) {
      return head.headers.contains("unwelcome") ? std::optional(Response{kForbidden, kJson, "no"})
                                                : std::nullopt;
    });
    router.add({.method = "POST", .path = "/echo"}, echo);
    router.add({.path = "/jobs/{cluster}/{job}", .query = {{"limit"}, {"team"}}}, describe);
    router.add({.method = "POST", .path = "/hold"}, hold);
    router.add({.method = "GET", .path = "/fail"}, fail);
    router.add({.method = "GET", .path = "/probe", .is_vital = true}, echo);
    server.emplace(Address{"127.0.0.1", 0}, limits);
    server->start(std::move(router));
    client.emplace(BaseUrl{server->address()});
  }

  Response get(const std::string& target) { return client->send({.target = target}); }
  Response post(const std::string& target, std::string body) {
    return client->send({.method = "POST", .target = target, .body = std::move(body)});
  }

  std::optional<Server> server;
  std::optional<Client> client;
  std::promise<Responder> held;
  HangUpCheck has_hung_up;  // Of the held request.
};

TEST_F(HttpTest, PathsAndQueriesAreDecoded) {
  start();
  EXPECT_EQ(get("/jobs/a%2Fb/my%20job+1?team=x+y%26z").body,
            "?cluster=a%2Fb&job=my%20job%2B1&team=x%20y%26z");
  EXPECT_EQ(get("/jobs/east/space/name").body, "?cluster=east&job=space%2Fname");
}

TEST_F(HttpTest, EveryRefusalIsAProblemThatSaysWhatIsWrong) {
  start();
  const auto expect = [&](const std::string& target, int status, const char* field,
                          const char* words) {
    const Response response = get(target);
    const Problem problem = Problem::from_response(response);
    EXPECT_EQ(response.content_type, "application/problem+json") << target;
    EXPECT_EQ(problem.status(), status) << target;
    EXPECT_EQ(problem.field(), field) << target;
    EXPECT_THAT(problem.what(), HasSubstr(words)) << target;
  };
  expect("/ecko", kNotFound, "", "did you mean '/echo'?");
  expect("/%FF", kNotFound, "", "no route");
  expect("/echo", kMethodNotAllowed, "", "takes POST");
  expect("/jobs/a/b?teem=x", kBadRequest, "teem", "did you mean 'team'?");
  expect("/jobs/a/b?team=x&team=y", kBadRequest, "team", "twice");
  expect("/jobs/a/b?limit=11", kBadRequest, "limit", "from 1 to 10");
  expect("/jobs/a/b?limit=1x", kBadRequest, "limit", "whole number");
  expect("/jobs/a/100%", kBadRequest, "", "%25");
  expect("/jobs/a/b%00", kBadRequest, "", "%00");
  expect("/fail", kInternalError, "", "broken");
}

TEST_F(HttpTest, HeadGivesTheLengthButNoBody) {
  start();
  EXPECT_THAT(RawConnection(*server).write("HEAD /jobs/a/b HTTP/1.0\r\n\r\n").read(),
              AllOf(HasSubstr("Content-Length: 16\r\n"), EndsWith("\r\n\r\n")));
}

TEST_F(HttpTest, OneConnectionCarriesChunkedPipelinedAndAnnouncedBodies) {
  start();
  RawConnection connection(*server);
  connection.write(
      "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
      "POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nde");
  EXPECT_THAT(connection.read("de."), HasSubstr("\r\n\r\nabc."));
  connection.write("POST /echo HTTP/1.1\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\n");
  EXPECT_THAT(connection.read("\r\n\r\n"), StartsWith("HTTP/1.1 100"));
  EXPECT_THAT(connection.write("f").read("f."), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpTest, BodiesPastTheLimitAreRefusedHoweverTheyCome) {
  start({.body_bytes = 4});
  EXPECT_EQ(post("/echo", "1234").status, 200);
  EXPECT_EQ(post("/echo", std::string(1'000'000, 'x')).status, kContentTooLarge);
  for (const std::string framing : {"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n2\r\nde\r\n",
                                    "Content-Length: 5\r\nExpect: 100-continue\r\n\r\n"}) {
    EXPECT_THAT(RawConnection(*server).write("POST /echo HTTP/1.1\r\n" + framing).read(),
                StartsWith("HTTP/1.1 413"));
  }
}

TEST_F(HttpTest, WhatIsNotHttpIsRefused) {
  start();
  EXPECT_THAT(RawConnection(*server).write("{\"type\": 1}\r\n\r\n").read(),
              StartsWith("HTTP/1.1 400"));
  EXPECT_EQ(get("/" + std::string(40'000, 'x')).status, kHeadersTooLarge);
}

TEST_F(HttpTest, LargeBodiesShareABudgetThatSmallOnesAreSpared) {
  start({.buffered_bytes = 150'000});
  const std::string large(100'000, 'x');
  RawConnection holder(*server);
  holder.write("POST /hold HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + large);
  const Responder respond = held.get_future().get();
  EXPECT_EQ(post("/echo", large).status, kUnavailable);
  EXPECT_EQ(post("/echo", "small").status, 200);
  respond({.body = "done"});
  holder.read("done");
  EXPECT_EQ(post("/echo", large).status, 200);
}

TEST_F(HttpTest, AConnectionPastTheLimitIsToldToRetry) {
  start({.connections = 1, .idle_when_full = kHour});
  EXPECT_EQ(post("/echo", "").status, 200);
  EXPECT_THAT(RawConnection(*server).read(),
              AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("Retry-After: 1")));
}

TEST_F(HttpTest, WhenFullAnIdleConnectionGivesWayButABusyOneDoesNot) {
  start({.connections = 1, .idle_when_full = 0ms});
  const RawConnection silent(*server);
  RawConnection busy(*server);
  busy.write("POST /hold HTTP/1.1\r\n\r\n");
  const Responder respond = held.get_future().get();
  EXPECT_EQ(silent.read(), "");
  EXPECT_THAT(RawConnection(*server).read(), StartsWith("HTTP/1.1 503"));
  respond({.body = "done"});
  EXPECT_THAT(busy.read("done"), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpTest, AQuarterOfTheConnectionsAreKeptForVitalRoutes) {
  start({.connections = 8, .idle_when_full = kHour});
  std::list<RawConnection> uploads;
  for (int upload = 0; upload < 6; ++upload) {
    uploads.emplace_back(*server)
        .write("POST /echo HTTP/1.1\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\n")
        .read("\r\n\r\n");
  }
  EXPECT_EQ(get("/probe").status, 200);
  EXPECT_THAT(RawConnection(*server).write("POST /echo HTTP/1.1\r\n\r\n").read(),
              AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("6 requests are under way")));
  for (RawConnection& upload : uploads) {
    EXPECT_THAT(upload.write("x").read("x."), StartsWith("HTTP/1.1 200"));
  }
  EXPECT_EQ(post("/echo", "").status, 200);
}

TEST_F(HttpTest, DrippingHeadersOrABodyDoesNotKeepAConnection) {
  start({.idle = 300ms, .transfer_grace = 300ms});
  for (const char* beginning :
       {"POST /echo HTTP/1.1\r\nSlow: ", "POST /echo HTTP/1.1\r\nContent-Length: 100000\r\n\r\n"}) {
    RawConnection connection(*server);
    connection.write(beginning);
    int drips_left = 2000;
    while (--drips_left > 0 && connection.try_write("x")) {
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_GT(drips_left, 0) << beginning;
  }
}

TEST_F(HttpTest, ABodyEarnsTimeByTheByte) {
  start({.transfer_grace = 200ms, .least_bytes_per_s = 1});
  RawConnection connection(*server);
  connection.write("POST /echo HTTP/1.1\r\nContent-Length: 61\r\n\r\n" + std::string(60, 'x'));
  std::this_thread::sleep_for(400ms);
  EXPECT_THAT(connection.write("y").read("y."), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpTest, AResponseThatIsNotTakenGivesUpItsConnection) {
  start({.connections = 1, .idle_when_full = kHour, .transfer = 300ms});
  RawConnection deaf(*server);
  deaf.write("POST /hold HTTP/1.1\r\n\r\n");
  held.get_future().get()({.body = std::string(64 << 20, 'x')});
  int tries_left = 2000;
  while (--tries_left > 0 && post("/echo", "").status != 200) {
    std::this_thread::sleep_for(10ms);
  }
  EXPECT_GT(tries_left, 0);
}

TEST_F(HttpTest, LargeResponsesCountAgainstTheBudgetToo) {
  start({.buffered_bytes = 150'000});
  RawConnection connection(*server);
  connection.write("POST /hold HTTP/1.0\r\n\r\n");
  held.get_future().get()({.body = std::string(150'001, 'x')});
  EXPECT_THAT(connection.read(), StartsWith("HTTP/1.0 503"));
}

TEST_F(HttpTest, TheGuardRefusesBeforeABodyIsRead) {
  start();
  RawConnection connection(*server);
  connection.write("GET /fail HTTP/1.1\r\nUnwelcome: yes\r\n\r\n");
  EXPECT_THAT(connection.read("no"), StartsWith("HTTP/1.1 403"));
  connection.write("POST /echo HTTP/1.1\r\nUnwelcome: yes\r\nContent-Length: 9\r\n\r\n");
  EXPECT_THAT(connection.read(), AllOf(StartsWith("HTTP/1.1 403"), HasSubstr("Connection: close")));
}

TEST_F(HttpTest, IdleConnectionsAreClosedAndTheClientReconnects) {
  start({.idle = 300ms});
  EXPECT_EQ(post("/echo", "a").body, "a.");
  EXPECT_EQ(RawConnection(*server).read(), "");
  EXPECT_EQ(post("/echo", "b").body, "b.");
}

TEST_F(HttpTest, StoppingLetsARequestUnderWayBeAnswered) {
  start();
  RawConnection connection(*server);
  connection.write("POST /hold HTTP/1.1\r\n\r\n");
  const Responder respond = held.get_future().get();
  const std::jthread stopper([&] { server->stop(kMinute); });
  EXPECT_THROW(
      for (;;) { Client({server->address()}, {}, 1s).send({.target = "/fail"}); },
      std::runtime_error);
  respond({.body = "late"});
  EXPECT_THAT(connection.read("late"), HasSubstr("Connection: close"));
}

TEST_F(HttpTest, AHandlerLearnsThatItsClientHasHungUp) {
  start();
  {
    RawConnection connection(*server);
    connection.write("POST /hold HTTP/1.1\r\n\r\n");
    held.get_future().wait();
    EXPECT_FALSE(has_hung_up());
  }
  int tries_left = 2000;
  while (--tries_left > 0 && !has_hung_up()) {
    std::this_thread::sleep_for(10ms);
  }
  EXPECT_GT(tries_left, 0);
}

TEST_F(HttpTest, AClientThatHasOnlyFinishedSendingGetsItsWholeAnswer) {
  start();
  RawConnection connection(*server);
  connection.write("POST /hold HTTP/1.1\r\n\r\n").finish_sending();
  const Responder respond = held.get_future().get();
  EXPECT_FALSE(has_hung_up());
  EXPECT_FALSE(has_hung_up());
  respond({.body = "done"});
  EXPECT_THAT(connection.read("done"), StartsWith("HTTP/1.1 200 OK\r\n"));
}

TEST_F(HttpTest, AnAddressInUseIsAListenError) {
  start();
  EXPECT_THROW(Server{server->address()}, ListenError);
}

TEST(UrlTest, AddressesAndBaseUrlsAreReadOrRefused) {
  EXPECT_EQ(Address::parse("[::1]:9840").host, "::1");
  EXPECT_EQ(Address::parse("[::1]:9840").to_string(), "[::1]:9840");
  EXPECT_EQ(BaseUrl::parse("http://proxy/fleet/").address.port, 80);
  EXPECT_EQ(BaseUrl::parse("http://proxy/fleet/").path_prefix, "/fleet");
  EXPECT_EQ(BaseUrl::parse("localhost:9840").address.to_string(), "localhost:9840");
  for (const char* wrong : {"9840", ":9840", "host:", "host:65536", "host:-1"}) {
    EXPECT_THROW(Address::parse(wrong), std::invalid_argument) << wrong;
  }
  EXPECT_EQ(BaseUrl::parse("https://host/a").to_string(), "https://host:443/a");
  EXPECT_THROW(BaseUrl::parse("ftp://host"), std::invalid_argument);
  EXPECT_THROW(BaseUrl::parse("https://user:secret@host"), std::invalid_argument);
}

TEST(UrlTest, EscapesSurviveARoundTrip) {
  const std::string text = "a-._~ +%/?&=\xC3\xA9\xFF";
  EXPECT_EQ(percent_encode(text), "a-._~%20%2B%25%2F%3F%26%3D%C3%A9%FF");
  const Target target =
      Target::parse(with_query("//" + percent_encode(text), {{"empty", ""}, {text, text}}));
  EXPECT_EQ(target.segments, std::vector{text});
  EXPECT_EQ(target.query, (Fields{{"empty", ""}, {text, text}}));
  for (const char* wrong : {"/%", "/%4", "/%4g", "/%%41", "/?a=%00"}) {
    EXPECT_THROW(Target::parse(wrong), Problem) << wrong;
  }
}

TEST(UrlTest, OnlyLoopbackAddressesAreLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.8.7", "::1", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(is_loopback(host)) << host;
  }
  for (const char* host : {"0.0.0.0", "::", "192.0.2.127", "::ffff:192.0.2.1", "127.example"}) {
    EXPECT_FALSE(is_loopback(host)) << host;
  }
}

}  // namespace
}  // namespace fleetpulse::http
