#pragma once

// The encodings of a job's events and slices, which are most of what a store holds. Each grows an
// item at a time, and `decode` reads it back as a vector.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "events/job_event.h"
#include "models/goodput/slice.h"

namespace fleetpulse::state {

/// A `job.progress` that says nothing else, as nine events in ten do, in a sixth of the memory.
struct BareProgress {
  Time time;
  std::int64_t step = 0;
  std::optional<double> throughput;
  std::optional<double> gpu_util;

  /// Absent if the event is of another type, or says more.
  static std::optional<BareProgress> of(const JobEvent& event);

  /// `event` must hold its defaults.
  void copy_to(JobEvent& event) const {
    event.time = time;
    event.step = step;
    event.throughput = throughput;
    event.gpu_util = gpu_util;
  }
};

/// Descriptors that repeat those before them take no room, and bare progress is written as its
/// difference from the event before.
class EncodedEvents {
 public:
  void append(const JobEvent& event);

  const std::string& bytes() const { return bytes_; }
  std::size_t size() const { return size_; }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
  Time last_time_;
  std::int64_t last_step_ = 0;
  std::shared_ptr<const Descriptors> last_descriptors_;
};

/// Each slice is written as its difference from the one before.
class EncodedSlices {
 public:
  void append(const goodput::Slice& slice);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  Time last_to_;
  std::int64_t last_to_step_ = 0;
};

}  // namespace fleetpulse::state
