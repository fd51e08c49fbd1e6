#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <string>
#include <thread>
#include <vector>

#include "base/threads/mutex.h"
#include "cli/input.h"
#include "cli/sources.h"

namespace fleetpulse::cli {

/// Posts one file's events to a daemon from a thread of its own. Each request carries the events
/// that gathered during the previous one, so a file is sent in bulk and a quiet pipe line by line.
class Uploader {
 public:
  /// What the daemon accepts and rejects goes to `tally`, under the file's name and line numbers.
  Uploader(RemoteDaemon& daemon, std::string file, Tally& tally);
  ~Uploader();

  /// Blocks while a full body is waiting. This and `finish` throw what made a post fail.
  void add(const Event& event, std::int64_t line);

  /// Waits until the daemon has acknowledged everything.
  void finish();

 private:
  struct Batch {
    std::string body;
    std::vector<std::int64_t> lines;  ///< For each line of the body, its line in the file.

    bool is_full() const;
  };

  void run();
  /// Waits for events. The batch is empty once the uploader is closed and none are left.
  Batch take_batch();
  void post(Batch batch);
  void close();

  RemoteDaemon& daemon_;
  const std::string file_;
  Tally& tally_;

  Mutex mutex_;
  std::condition_variable_any changed_;
  Batch gathering_ GUARDED_BY(mutex_);
  bool closed_ GUARDED_BY(mutex_) = false;
  std::exception_ptr failure_ GUARDED_BY(mutex_);

  std::thread thread_;
};

}  // namespace fleetpulse::cli
