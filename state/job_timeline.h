#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "models/goodput/timeline_reader.h"
#include "state/keys.h"
#include "state/records.h"
#include "state/store.h"

namespace fleetpulse::state {

/// A job's place in the store. The names must outlive it.
struct JobKey {
  Name cluster;
  Name job;
};

/// One job's events in the store, with the reader that stands at their end.
///
/// Events are kept in chunks, each with the reader as it stood before it and the slices that it
/// yielded. An event in order costs constant time. A late one goes back to the last chunk that it
/// cannot affect, and reads on from there.
class JobTimeline {
 public:
  struct Change {
    std::vector<goodput::Slice> withdrawn;  ///< Yielded earlier, and no longer stored.
    goodput::Reading reading;
    std::size_t first_attempt = 0;  ///< The position of the first attempt that was read again.
    Time kept_until;                ///< Slices that end by this were stored already.
  };

  /// For a job that the store has never seen.
  JobTimeline() = default;
  JobTimeline(const View& view, JobKey key, const Rules& rules);

  /// Stores and reads `events`, which may be in any order, late, or known already.
  Change add(std::vector<JobEvent> events, Store& store, JobKey key, const Rules& rules);

  const goodput::TimelineReader& reader() const { return reader_; }

 private:
  /// The last chunk, as it is stored.
  struct OpenChunk {
    Time after = kDistantPast;
    std::size_t extra_capacity = 0;
    EncodedEvents events;
    std::string slices;
  };

  void drop_known(std::vector<JobEvent>& events, const View& view, JobKey key) const;
  void rewind(std::vector<JobEvent>& events, std::vector<goodput::Slice>& withdrawn, Store& store,
              JobKey key, const Rules& rules);
  void read(const goodput::Instant& instant, const Rules& rules, goodput::Reading& reading);
  void open_chunk();
  void write_chunk(Store& store, JobKey key) const;

  goodput::TimelineReader reader_;
  OpenChunk chunk_;
};

/// Visits a job's stored slices, latest first, until `visit` returns false.
void walk_slices_back(const View& view, JobKey key,
                      const std::function<bool(const goodput::Slice&)>& visit);

/// Visits a job's events, latest first.
void walk_events_back(const View& view, JobKey key,
                      const std::function<void(const JobEvent&)>& visit);

}  // namespace fleetpulse::state
