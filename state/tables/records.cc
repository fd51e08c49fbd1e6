#include "state/tables/records.h"

#include "state/tables/fields.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {

template <class Value>
std::string encode(const Value& value) {
  std::string bytes;
  Writer{bytes}.write(value);
  return bytes;
}

template <class Value>
Value decode(std::string_view bytes) {
  return Parser{bytes}.read<Value>();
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
