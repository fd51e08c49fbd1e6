#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "models/goodput/account.h"
#include "models/goodput/timeline_reader.h"
#include "state/store/store.h"
#include "state/tables/chunks.h"
#include "state/tables/keys.h"
#include "state/tables/records.h"

namespace fleetpulse::state {

/// Names a job in the store. The viewed strings must outlive it.
struct JobKey {
  Name cluster;
  Name job;
};

/// When the attempt began to wait. Its start, if it is not known to have waited.
inline Time start_of_wait(const goodput::Attempt& attempt) {
  return std::min(attempt.start, attempt.waiting_since.value_or(attempt.start));
}

/// The earliest time that the event mentions.
inline Time earliest_time_in(const JobEvent& event) {
  return std::min({event.time - event.duration, event.started.value_or(event.time),
                   event.submitted.value_or(event.time)});
}

/// One job's events in the store, with the reader that stands at their end.
///
/// Events are kept in chunks, each with the reader as it stood before it and the slices that it
/// yielded. An event in order costs constant time. A late one goes back to the last chunk that it
/// cannot affect, and reads on from there. Retention seals the oldest chunks: their attempts, their
/// slices and the reader after them become the facts, and nothing goes back past that reader.
/// state/tables/backfill.h takes the events that are older.
class JobTimeline {
 public:
  struct Change {
    std::vector<goodput::Slice> withdrawn;  ///< Yielded earlier, and no longer stored.
    goodput::Reading reading;
    std::size_t first_attempt = 0;  ///< The position of the first attempt that was read again.
    Time kept_until;                ///< Slices that end by this time are unchanged.
    std::vector<goodput::Wait> withdrawn_waits;
  };

  struct Sealing {
    std::size_t events = 0;                 ///< How many were dropped.
    std::vector<goodput::Slice> withdrawn;  ///< The slices that were stored.
    std::vector<goodput::Slice> thinned;    ///< The fewer slices that replace them.
  };

  /// For a job with no derived rows: a new one, or any during a rebuild. If it has sealed
  /// stretches, the first `add` yields those too.
  JobTimeline(const View& view, JobKey key);

  /// For a job whose events have all been added before.
  JobTimeline(const View& view, JobKey key, const Rules& rules);

  /// Stores and reads `events`, which may be in any order, late, or known already. Events in a
  /// sealed time are dropped. `retracted` events are removed, and must not be sealed.
  Change add(std::vector<JobEvent> events, std::vector<JobEvent> retracted, Store& store,
             JobKey key, const Rules& rules);

  /// Seals the chunks that end before `horizon`. `accounts` are the job's, and up to date.
  Sealing seal(Time horizon, const goodput::Accounts& accounts, Store& store, JobKey key);

  /// Whether the event falls in a sealed attempt or wait, and so can no longer be read.
  bool is_sealed(const JobEvent& event, const View& view, JobKey key, const Rules& rules);
  Time sealed_until() const { return sealed_until_; }

  /// How many of the job's waits ended without an attempt.
  std::size_t waits() const { return backfilled_waits_ + reader_.waits; }

  /// False while the events that are not sealed take less room than a seal would.
  bool is_worth_sealing() const;

  const goodput::TimelineReader& reader() const { return reader_; }

 private:
  /// The last chunk, as it is stored.
  struct OpenChunk {
    Time after = kDistantPast;
    std::size_t extra_capacity = 0;
    EncodedEvents events;
    EncodedSlices slices;
  };

  goodput::TimelineReader reader_before(Time chunk, const View& view, JobKey key) const;
  void read_all(const std::vector<JobEvent>& events, Change& change, Store& store, JobKey key,
                const Rules& rules);
  void drop_known(std::vector<JobEvent>& events, const View& view, JobKey key) const;
  void rewind(Time at_least_to, std::vector<JobEvent>& events,
              std::vector<goodput::Slice>& withdrawn, Store& store, JobKey key, const Rules& rules);
  void prepend_sealed(Change& change, Store& store, JobKey key, const Rules& rules);
  std::size_t finished_attempts(const goodput::TimelineReader& reader) const;
  void read(const goodput::Instant& instant, const Rules& rules, goodput::Reading& reading);
  void open_chunk();
  void write_chunk(Store& store, JobKey key) const;

  goodput::TimelineReader reader_;
  OpenChunk chunk_;
  Time sealed_until_ = kDistantPast;
  bool must_yield_sealed_ = false;
  std::vector<TimeRange> sealed_spans_;  // Filled when it is first needed.
  std::size_t backfilled_attempts_ = 0;
  std::size_t backfilled_waits_ = 0;
};

/// Visits a job's stored slices, latest first, until `visit` returns false.
void walk_slices_back(const View& view, JobKey key,
                      const std::function<bool(const goodput::Slice&)>& visit);

/// Visits a job's events, latest first. A sealed stretch has only a sample of its events.
void walk_events_back(const View& view, JobKey key,
                      const std::function<void(const JobEvent&)>& visit);

}  // namespace fleetpulse::state
