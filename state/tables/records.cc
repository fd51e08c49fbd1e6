#include "state/tables/records.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "state/tables/fields.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

/// Calls `convert(value, last)` on each time and step, in the order in which they tend to rise.
/// `last` is the caller's to keep, one for each series.
void for_each_reading(SealedStretch& stretch, const auto& convert) {
  std::int64_t last_ms = 0;
  std::int64_t last_step = 0;
  const auto convert_time = [&](Time& time) {
    std::int64_t ms = time.time_since_epoch().count();
    convert(ms, last_ms);
    time = Time{Duration{ms}};
  };
  for (Slice& slice : stretch.slices) {
    convert_time(slice.from);
    convert_time(slice.to);
    if (slice.part == Part::kTraining) {
      convert(slice.from_step, last_step);
      convert(slice.to_step, last_step);
    }
  }
  for (JobEvent& event : stretch.sampled_events) {
    convert_time(event.time);
    convert(event.step, last_step);
  }
  std::ranges::for_each(stretch.other_event_times, convert_time);
}

}  // namespace

template <class Value>
std::string encode(const Value& value) {
  std::string bytes;
  if constexpr (std::is_same_v<Value, SealedStretch>) {
    SealedStretch differences = value;
    for_each_reading(differences, [](std::int64_t& number, std::int64_t& last) {
      const std::int64_t before = std::exchange(last, number);
      number -= before;
    });
    Writer{bytes += kInDifferences}.write(differences);
  } else {
    Writer{bytes}.write(value);
  }
  return bytes;
}

template <class Value>
Value decode(std::string_view bytes) {
  if constexpr (std::is_same_v<Value, SealedStretch>) {
    if (!bytes.starts_with(kInDifferences)) {
      throw StoreError{"a sealed job's record is damaged"};
    }
    auto stretch = Parser{bytes.substr(1)}.read<SealedStretch>();
    for_each_reading(stretch,
                     [](std::int64_t& number, std::int64_t& last) { last = number += last; });
    return stretch;
  } else {
    return Parser{bytes}.read<Value>();
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define FLEETPULSE_STORED(Value)             \
  template std::string encode(const Value&); \
  template Value decode(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)

FLEETPULSE_STORED(Account);
FLEETPULSE_STORED(ActivityHour);
FLEETPULSE_STORED(GpuUses);
FLEETPULSE_STORED(std::vector<activity::Hold>);
FLEETPULSE_STORED(power::MeteredHour);
FLEETPULSE_STORED(BoardSummary);
FLEETPULSE_STORED(StatedParent);
FLEETPULSE_STORED(ClusterInfo);
FLEETPULSE_STORED(Contribution);
FLEETPULSE_STORED(Event);
FLEETPULSE_STORED(std::vector<std::string>);
FLEETPULSE_STORED(Fault);
FLEETPULSE_STORED(InferenceSample);
FLEETPULSE_STORED(std::vector<InferenceSample>);
FLEETPULSE_STORED(InterruptionRecord);
FLEETPULSE_STORED(JobHead);
FLEETPULSE_STORED(JournalEntry);
FLEETPULSE_STORED(LogPosition);
FLEETPULSE_STORED(NodeEvent);
FLEETPULSE_STORED(NodeReader);
FLEETPULSE_STORED(NodeStatus);
FLEETPULSE_STORED(NodeUse);
FLEETPULSE_STORED(RejectedInput);
FLEETPULSE_STORED(Repair);
FLEETPULSE_STORED(Rules);
FLEETPULSE_STORED(RunLink);
FLEETPULSE_STORED(Sample);
FLEETPULSE_STORED(SealedStretch);
FLEETPULSE_STORED(ListStamp);
FLEETPULSE_STORED(JobListings);
FLEETPULSE_STORED(std::vector<FeedMinute>);
FLEETPULSE_STORED(Time);
FLEETPULSE_STORED(TimeRange);
FLEETPULSE_STORED(TimelineReader);
FLEETPULSE_STORED(Totals);
FLEETPULSE_STORED(Wait);
FLEETPULSE_STORED(std::string);
FLEETPULSE_STORED(std::uint64_t);
FLEETPULSE_STORED(std::vector<NodeEvent>);

}  // namespace fleetpulse::state
