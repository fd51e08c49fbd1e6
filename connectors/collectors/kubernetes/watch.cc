#include "connectors/collectors/kubernetes/watch.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "base/threads/pause.h"
#include "events/limits.h"

namespace fleetpulse::collectors {
namespace {

/// The server ends each watch after this long, so a connection that has died is soon noticed. It
/// sends a bookmark each minute.
constexpr std::chrono::seconds kWatchLength{150};
constexpr Duration kPauseBetweenWatches{250};
constexpr std::size_t kMaxHeldBytes = 64 * kMebibyte;
constexpr int kVersionExpired = 410;

/// A saved version that is ahead of the list is of a cluster that was since rebuilt or restored.
bool is_earlier(std::string_view version, std::string_view than) {
  const auto number = parse_plain<std::uint64_t>(version);
  return number > 0U && number < parse_plain<std::uint64_t>(than);
}

}  // namespace

Watch::Watch(Access access, std::string path, std::string saved_version, std::string listed_version)
    : access_(std::move(access)), path_(std::move(path)) {
  access_.timeout += kWatchLength;
  if (is_earlier(saved_version, listed_version)) {
    changes_.version = std::move(saved_version);
    listed_version_ = std::move(listed_version);
  } else {
    changes_.version = std::move(listed_version);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

Watch::Changes Watch::take() {
  const Lock lock(mutex_);
  changes_.is_full = std::exchange(held_bytes_, 0) >= kMaxHeldBytes;
  taken_.notify_one();
  return std::exchange(changes_, {.version = changes_.version,
                                  .has_expired = changes_.has_expired,
                                  .failure = changes_.failure});
}

void Watch::run(const std::stop_token& stop) {
  try {
    Endpoint endpoint(access_, stop);
    for (; !stop.stop_requested(); pause(stop, kPauseBetweenWatches)) {
      try {
        read_stream(endpoint, stop);
      } catch (const StatusError& error) {
        if (error.status() != kVersionExpired) {
          throw;
        }
        const Lock lock(mutex_);
        if (!is_earlier(changes_.version, listed_version_)) {
          changes_.has_expired = true;
          return;
        }
        changes_.version = std::exchange(listed_version_, {});
        changes_.has_gap = true;
      }
    }
  } catch (const std::exception&) {
    const Lock lock(mutex_);
    changes_.failure = std::current_exception();
  }
}

void Watch::read_stream(Endpoint& endpoint, const std::stop_token& stop) {
  http::Fields query{{"watch", "true"},
                     {"allowWatchBookmarks", "true"},
                     {"timeoutSeconds", std::to_string(kWatchLength.count())}};
  {
    const Lock lock(mutex_);
    query["resourceVersion"] = changes_.version;
  }
  std::string line;
  endpoint.stream(path_, query, [&](std::string_view piece) {
    while (piece.find('\n') != std::string_view::npos) {
      line += take_until(piece, '\n');
      read_event(std::exchange(line, {}), stop);
    }
    if (line.append(piece).size() > kMaxRecordBytes) {
      throw std::runtime_error(fmt::format("the watch of {} sent a line without end", path_));
    }
  });
  if (!trim(line).empty()) {
    read_event(std::move(line), stop);
  }
}

void Watch::read_event(std::string line, const std::stop_token& stop) {
  const formats::JsonValue event = document_.parse(line).value_or(formats::JsonValue{});
  const std::string_view type = event["type"].text();
  const formats::JsonValue object = event["object"];
  if (type == "ERROR") {
    throw StatusError(
        static_cast<int>(object["code"].integer().value_or(0)),
        fmt::format("the watch of {} failed: {}", path_, quote(object["reason"].text())));
  }
  const std::string_view version = object["metadata"]["resourceVersion"].text();
  if (type.empty() || version.empty()) {
    throw std::runtime_error(fmt::format("the watch of {} sent what is no watch event", path_));
  }
  const Lock lock(mutex_);
  if (!taken_.wait(mutex_, stop,
                   [this]() REQUIRES(mutex_) { return held_bytes_ < kMaxHeldBytes; })) {
    throw std::runtime_error("the watch was stopped");
  }
  changes_.version = version;
  if (type != "BOOKMARK") {
    held_bytes_ += line.size();
    changes_.events.push_back(std::move(line));
  }
}

}  // namespace fleetpulse::collectors
