// Sends predictions to a daemon: each line of stdin is one request, and is sent once.
//
//     lookup_load URL          one after another; prints a digest of the answers
//     lookup_load URL RATE     open loop; prints percentiles of latency
//
// In the open loop, requests fall due at random, RATE a second, and each is timed from when it was
// due, not from when a connection was free. Seconds of look-ups alternate with seconds of /healthz,
// so that both meet the same load. Each has connections of its own, so that a backlog of one does
// not show in the other.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <iostream>
#include <random>
#include <thread>

#include "connectors/http/client.h"

namespace fleetpulse::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kConnections = 16;

std::string answer_to(const http::Request& request, http::Client& client) {
  http::Response response = client.send(request);
  if (response.status != 200) {
    throw std::runtime_error(response.body);
  }
  return std::move(response.body);
}

void run_closed(const http::BaseUrl& url, const std::vector<http::Request>& lookups) {
  http::Client client{url};
  std::size_t digest = 0;
  for (const http::Request& lookup : lookups) {
    digest = digest * 31 + std::hash<std::string>{}(answer_to(lookup, client));
  }
  fmt::print("{{\"digest\": \"{:x}\"}}\n", digest);
}

struct TimedRequest {
  Seconds due;
  const http::Request* request;
  Seconds latency;
};

struct Schedule {
  std::vector<TimedRequest> requests;
  std::atomic<std::size_t> taken = 0;
};

std::string percentiles_ms(const Schedule& schedule) {
  std::vector<Seconds> latencies(schedule.requests.size());
  std::ranges::transform(schedule.requests, latencies.begin(), &TimedRequest::latency);
  std::ranges::sort(latencies);
  const auto at = [&](std::size_t percent) {
    return 1e3 * latencies.at(latencies.size() * percent / 100).count();
  };
  return fmt::format(R"({{"p50_ms": {}, "p99_ms": {}}})", at(50), at(99));
}

void run_open(const http::BaseUrl& url, const std::vector<http::Request>& lookups, double rate) {
  const http::Request health{.target = "/healthz"};
  std::mt19937_64 random{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::exponential_distribution gap_s{rate};
  Schedule of_lookups;
  Schedule of_health;
  Seconds due{};
  for (auto next = lookups.begin(); next != lookups.end(); due += Seconds{gap_s(random)}) {
    if (static_cast<int>(due.count()) % 2 == 0) {
      of_health.requests.push_back({due, &health});
    } else {
      of_lookups.requests.push_back({due, &*next++});
    }
  }

  const auto began = Clock::now() + std::chrono::milliseconds{200};
  const auto send_when_due = [&](Schedule* schedule) {
    auto& [requests, taken] = *schedule;
    http::Client client{url};
    answer_to(health, client);
    for (std::size_t index = taken++; index < requests.size(); index = taken++) {
      TimedRequest& timed = requests[index];
      std::this_thread::sleep_until(began + timed.due);
      answer_to(*timed.request, client);
      timed.latency = Clock::now() - began - timed.due;
    }
  };
  std::vector<std::future<void>> connections;
  for (int count = 0; count < kConnections; ++count) {
    connections.push_back(std::async(std::launch::async, send_when_due, &of_lookups));
    connections.push_back(std::async(std::launch::async, send_when_due, &of_health));
  }
  std::ranges::for_each(connections, &std::future<void>::get);

  fmt::print("{{\"lookup\": {}, \"healthz\": {}}}\n", percentiles_ms(of_lookups),
             percentiles_ms(of_health));
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  using namespace fleetpulse;
  if (argc != 2 && argc != 3) {
    throw std::invalid_argument("usage: lookup_load URL [RATE] < REQUESTS");
  }
  std::vector<http::Request> lookups;
  for (std::string line; std::getline(std::cin, line);) {
    lookups.push_back({.method = "POST", .target = "/v1/predict", .body = line});
  }
  const http::BaseUrl url = http::BaseUrl::parse(argv[1]);
  if (argc == 2) {
    bench::run_closed(url, lookups);
  } else {
    bench::run_open(url, lookups, std::stod(argv[2]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "lookup_load: %s\n", error.what());
  return 1;
}
