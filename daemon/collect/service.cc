#include "daemon/collect/service.h"

#include <pthread.h>

#include "daemon/collect/runner.h"

namespace fleetpulse::collect {

Service::Service(const Config& config, const Destination& destination,
                 std::string_view destination_name) {
  for (const collectors::Settings& settings : config.collect) {
    Runner& runner =
        *runners_.emplace_back(std::make_unique<Runner>(config, settings, destination));
    threads_.emplace_back(
        [&runner, cursor_file = CursorFile(config.data_dir, settings, destination_name)](
            const std::stop_token& stop) {
          pthread_setname_np(pthread_self(), "collector");
          runner.follow(cursor_file, stop);
        });
  }
}

Service::~Service() {
  stop();
}

std::vector<CollectorStatus> Service::statuses() const {
  std::vector<CollectorStatus> all;
  all.reserve(runners_.size());
  for (const std::unique_ptr<Runner>& runner : runners_) {
    all.push_back(runner->status());
  }
  return all;
}

void Service::stop() {
  for (std::jthread& thread : threads_) {
    thread.request_stop();
  }
  threads_.clear();
}

}  // namespace fleetpulse::collect
