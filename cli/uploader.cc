#include "cli/uploader.h"

#include <utility>

#include "answers/input/acknowledgement.h"
#include "connectors/formats/native/encoder.h"
#include "daemon/service/intake.h"
#include "events/limits.h"

namespace fleetpulse::cli {

bool Uploader::Batch::is_full() const {
  // No more events than the daemon would list errors for.
  return lines.size() >= service::kMaxListedErrors || body.size() >= 4 * kMebibyte;
}

Uploader::Uploader(RemoteDaemon& daemon, std::string file, Tally& tally)
    : daemon_(daemon), file_(std::move(file)), tally_(tally), thread_([this] { run(); }) {}

Uploader::~Uploader() {
  close();
}

void Uploader::add(const Event& event, std::int64_t line) {
  const Lock lock(mutex_);
  changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return failure_ || !gathering_.is_full(); });
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  formats::append_json(event, gathering_.body);
  gathering_.body += '\n';
  gathering_.lines.push_back(line);
  changed_.notify_one();
}

void Uploader::finish() {
  close();
  const Lock lock(mutex_);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

void Uploader::close() {
  if (thread_.joinable()) {
    {
      const Lock lock(mutex_);
      closed_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }
}

Uploader::Batch Uploader::take_batch() {
  const Lock lock(mutex_);
  changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return closed_ || !gathering_.lines.empty(); });
  changed_.notify_one();
  return std::exchange(gathering_, {});
}

void Uploader::run() {
  try {
    for (Batch batch = take_batch(); !batch.lines.empty(); batch = take_batch()) {
      post(std::move(batch));
    }
  } catch (const std::exception&) {
    const Lock lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_one();
  }
}

void Uploader::post(Batch batch) {
  const answers::Acknowledgement acknowledgement =
      answers::parse_acknowledgement(daemon_.ask({.method = "POST",
                                                  .target = "/v1/events",
                                                  .headers = {{"Content-Type", http::kJson}},
                                                  .body = std::move(batch.body)}));
  tally_.accept(acknowledgement.accepted);
  for (const Rejection& error : acknowledgement.errors) {
    tally_.reject(file_, batch.lines.at(static_cast<std::size_t>(error.line - 1)), error.cause);
  }
}

}  // namespace fleetpulse::cli
