#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/threads/mutex.h"
#include "connectors/collectors/endpoint.h"
#include "connectors/formats/json/value.h"

namespace fleetpulse::collectors {

/// Watches one kind of object on a thread of its own, and holds the changes until they are taken.
/// While it holds too many, it stops reading.
class Watch {
 public:
  struct Changes {
    std::vector<std::string> events;  ///< Watch events in JSON, less bookmarks and errors.
    std::string version;              ///< The resource version to go on from, after `events`.
    bool is_full = false;             ///< More are waiting at the server.
    bool has_gap = false;             ///< The server no longer had what followed `saved_version`.
    bool has_expired = false;    ///< The watch has ended, and the objects must be listed again.
    std::exception_ptr failure;  ///< Why the watch has ended otherwise.
  };

  /// Begins at `saved_version` if the server still has it, and otherwise at `listed_version`.
  Watch(Access access, std::string path, std::string saved_version, std::string listed_version);

  Changes take();
  /// Ending takes up to a second, which the destructor waits for.
  void request_stop() { thread_.request_stop(); }

 private:
  void run(const std::stop_token& stop);
  void read_stream(Endpoint& endpoint, const std::stop_token& stop);
  void read_event(std::string line, const std::stop_token& stop);

  Access access_;
  const std::string path_;
  std::string listed_version_;  // Empty once it is of no more use.
  formats::JsonDocument document_;

  Mutex mutex_;
  std::condition_variable_any taken_;
  Changes changes_ GUARDED_BY(mutex_);
  std::size_t held_bytes_ GUARDED_BY(mutex_) = 0;

  std::jthread thread_;
};

}  // namespace fleetpulse::collectors
