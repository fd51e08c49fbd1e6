#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "answers/goodput/report.h"
#include "daemon/ingest/ingester.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::state {

/// Minute 0 of every story: 2026-03-01T10:00:00Z.
inline constexpr Time kOrigin{std::chrono::seconds{1'772'359'200}};

inline Time at_minute(double minute) {
  return kOrigin + from_seconds(minute * 60);
}

/// Events in shorthand: the minute, the type, then fields. `job` is `train` unless it is given,
/// `started` and `submitted` are minutes too, and `nodes` is a hostlist.
///
///     "5 job.resumed step=0 gpus=60"
using Story = std::vector<std::string>;
inline Story operator+(Story story, const Story& more) {
  story.insert(story.end(), more.begin(), more.end());
  return story;
}
std::vector<Event> events_of(const Story& story);
std::vector<Event> events_of_json(std::string_view json);

/// A pipeline on a store of its own, which it can drop and open again.
class Driver {
 public:
  enum class Medium : std::uint8_t { kMemory, kDisk };

  explicit Driver(Site site = {}, Medium medium = Medium::kMemory);

  ingest::Ingester& ingester() { return *ingester_; }
  Pipeline& pipeline() { return *pipeline_; }
  Store& store() { return *store_; }

  Driver& add(std::vector<Event> events);
  Driver& tell(const Story& story) { return add(events_of(story)); }

  /// Forgets all that is not committed, as a crash would. In memory, only the pipeline is new.
  void reopen(const std::optional<Site>& site = std::nullopt);

  std::string report_json(const answers::ReportQuery& query = {}, std::optional<Time> now = {});

  /// Every answer that the store gives, as text to compare.
  std::string everything();

 private:
  Site site_;
  std::optional<ScratchFolder> folder_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<ingest::Ingester> ingester_;
  Pipeline* pipeline_ = nullptr;  // The ingester's.
};

/// Fails the test for each key of `expected` that `actual` lacks or has another value for. Numbers
/// agree to six places.
void expect_json_includes(std::string_view actual, std::string_view expected);

/// Expects the report to include `expected`, whether the events come all at once, one by one, or
/// backwards.
void expect_report(std::vector<Event> events, std::string_view expected, const Site& site = {},
                   const answers::ReportQuery& query = {});
void expect_story(const Story& story, std::string_view expected, const Site& site = {},
                  const answers::ReportQuery& query = {});

struct WorkedCase {
  std::string name;
  std::vector<Event> events;
  std::string expected;
};

/// Those in tests/examples.
std::vector<WorkedCase> worked_cases();

}  // namespace fleetpulse::state
