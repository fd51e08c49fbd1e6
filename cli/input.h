#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/threads/mutex.h"
#include "cli/commands.h"
#include "daemon/ingest/ingester.h"
#include "daemon/ingest/screening_sink.h"

namespace fleetpulse::cli {

/// The files on a command line, where `-` is stdin.
class InputFiles {
 public:
  using Reader = std::function<void(std::istream& input, const std::string& name)>;

  /// Throws std::runtime_error if a file is missing or is a directory, so that a typo is found
  /// before anything is stored.
  explicit InputFiles(std::vector<std::string> paths);

  /// Whether none is a pipe, which may be a feed that never ends.
  bool are_all_saved() const;

  /// Reads each pipe to its end, into a temporary file without a name, so that `for_each` can be
  /// called twice.
  void copy_pipes();

  /// A long read shows its progress on a terminal.
  void for_each(const Reader& read) const;

 private:
  std::vector<std::string> paths_;
  std::map<std::string, std::shared_ptr<std::FILE>> copies_;  // By path.
};

/// `options` for the file that InputFiles calls `path`.
formats::DecodeOptions for_file(const std::string& path, formats::DecodeOptions options);

/// Counts what became of the input, and reports rejections on stderr: the first few of each kind as
/// they come, and how many more there were at the end. Thread-safe.
class Tally {
 public:
  Tally() = default;
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally();

  void accept(std::int64_t events) { accepted_ += events; }
  void reject(std::string_view file, std::int64_t line, std::string_view cause);
  /// Reports a source that could not be read, which makes the command fail once it is done.
  void fail(std::string_view message);
  /// Reports what was skipped in a file, and any warnings. One thread at a time.
  void note(std::string_view file, const state::Notices& notices);

  /// Prints the counts; `verb` is what was done with the events, such as "Sent".
  void print_summary(std::string_view verb, bool as_json, const std::string& import_id) const;
  ExitStatus status() const {
    if (has_failed_) {
      return ExitStatus::kFailed;
    }
    return rejected_ > 0 ? ExitStatus::kSomeRejected : ExitStatus::kDone;
  }

 private:
  /// Rejections whose causes differ only in their values.
  struct Kind {
    std::string first_place;
    std::string last_shown;
    std::int64_t shown = 0;
    std::int64_t unshown = 0;
  };

  Mutex mutex_;
  std::map<std::string, Kind> kinds_ GUARDED_BY(mutex_);
  std::atomic<std::int64_t> accepted_ = 0;
  std::atomic<std::int64_t> rejected_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::int64_t skipped_ = 0;
};

/// Each `--set` and `--map`. Throws UsageError.
formats::SettingList settings_of(const Arguments& arguments);

/// How the command line says to read its files.
formats::DecodeOptions decode_options(const Arguments& arguments, const Config& config);

/// Decodes a file without a store, and passes each event that passes state::screen to `on_event`.
void decode_file(std::istream& input, const std::string& name,
                 const formats::DecodeOptions& options, const Site& site,
                 ingest::ScreeningSink::EventHandler on_event, Tally& tally);

void ingest_files(const InputFiles& files, const formats::DecodeOptions& options,
                  ingest::Ingester& ingester, Tally& tally);

/// Folds the command line's files and collectors into a store in memory, and returns its snapshot.
std::shared_ptr<const state::Snapshot> snapshot_of_files(const Arguments& arguments,
                                                         const Config& config, Tally& tally);

/// Warns on stderr if events that name no cluster match several clusters equally well.
void warn_of_disputes(const state::Snapshot& snapshot);

}  // namespace fleetpulse::cli
