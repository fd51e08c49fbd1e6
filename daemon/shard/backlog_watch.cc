#include "daemon/shard/backlog_watch.h"

#include "connectors/kafka/consumer.h"
#include "daemon/service/log.h"
#include "daemon/shard/pause.h"

namespace fleetpulse::shard {
namespace {

constexpr Duration kAskEvery{10'000};

bool is_behind(const Layout& layout) {
  try {
    return kafka::group_backlog(layout.kafka(), layout.sources_group(), service::log) >
           kafka::kCaughtUpLagMessages;
  } catch (const std::exception& error) {
    service::log(service::LogLevel::kDebug, error.what());
    return true;
  }
}

}  // namespace

BacklogWatch::BacklogWatch(const Layout& layout)
    : thread_([this, &layout](const std::stop_token& stop) {
        for (; !stop.stop_requested(); pause(stop, kAskEvery)) {
          has_backlog_ = is_behind(layout);
        }
      }) {}

}  // namespace fleetpulse::shard
