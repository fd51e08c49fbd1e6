#pragma once

// The stored values that are not types of models/, and the encoding of all stored values.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/job_event.h"
#include "models/goodput/lost_work.h"
#include "models/goodput/slice.h"

namespace fleetpulse::state {

/// A job's summary, so that listing jobs reads no timeline. It is not updated by a running job's
/// progress.
struct JobHead {
  std::size_t attempts = 0;
  bool is_queued = false;
  std::optional<EndState> end_state;  ///< Absent while it runs or waits.
  std::string team;
  Time last_event;
  std::optional<std::int64_t> last_step;
  Descriptors for_next_attempt;
  bool next_is_new_job = false;
  bool is_worth_sealing = false;

  bool is_running() const { return !is_queued && !end_state; }

  bool operator==(const JobHead&) const = default;
};

/// One attempt's use of one node.
struct NodeUse {
  Time attempt_start;
  Time joined;

  bool operator==(const NodeUse&) const = default;
};

/// One attempt's place in its run.
struct RunLink {
  goodput::Link link;
  goodput::Cut booked_cut;  ///< The run's cut that the attempt's account was booked with.

  bool operator==(const RunLink&) const = default;
};

/// Part of an HTTP body that was acknowledged and is not yet committed, with how to decode it. See
/// ingest::Journal.
struct JournalEntry {
  std::string bytes;
  Time arrival;
  std::string cluster;
  std::string time_zone;
  std::string format;
  std::string source_settings;

  bool operator==(const JournalEntry&) const = default;
};

/// Defined in records.cc for every value in schema.h. `decode` throws StoreError.
template <class Value>
std::string encode(const Value& value);
template <class Value>
Value decode(std::string_view bytes);

// Defined in chunks.cc.
template <>
std::vector<JobEvent> decode(std::string_view bytes);
template <>
std::vector<goodput::Slice> decode(std::string_view bytes);

}  // namespace fleetpulse::state
