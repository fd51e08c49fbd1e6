#include "state/tables/chunks.h"

#include <algorithm>
#include <vector>

#include "state/tables/fields.h"
#include "state/tables/records.h"

namespace fleetpulse::state {
namespace {

// Estimates for `reserve`.
constexpr std::size_t kUsualEventBytes = 16;
constexpr std::size_t kUsualSliceBytes = 5;
constexpr std::size_t kUsualChunkItems = 80;

// The flags that come before each event.
constexpr int kRepeatsDescriptors = 1;
constexpr int kIsBareProgress = 2;

}  // namespace

std::optional<BareProgress> BareProgress::of(const JobEvent& event) {
  constexpr std::int64_t kBareFields = 0b1111;  // Those of BareProgress are numbered from 0.
  static_assert(std::get<3>(kFields<JobEvent>) == &JobEvent::gpu_util);
  if ((stated_fields(event) & ~kBareFields) != 0) {
    return std::nullopt;
  }
  return BareProgress{event.time, event.step, event.throughput, event.gpu_util};
}

void EncodedEvents::append(const JobEvent& event) {
  Writer writer{bytes_};
  if (BareProgress::of(event)) {
    writer.write(kIsBareProgress, event.time - last_time_, event.step - last_step_,
                 event.throughput, event.gpu_util);
  } else if (event.descriptors && last_descriptors_ &&
             (event.descriptors == last_descriptors_ || *event.descriptors == *last_descriptors_)) {
    JobEvent bare = event;
    bare.descriptors.reset();
    writer.write(kRepeatsDescriptors, bare);
  } else {
    writer.write(0, event);
    last_descriptors_ = event.descriptors ? event.descriptors : last_descriptors_;
  }
  last_time_ = event.time;
  last_step_ = event.step;
  ++size_;
}

template <>
std::vector<JobEvent> decode(std::string_view bytes) {
  std::vector<JobEvent> events;
  events.reserve(std::min(bytes.size() / kUsualEventBytes, kUsualChunkItems));
  std::shared_ptr<const Descriptors> last_descriptors;
  Time last_time;
  std::int64_t last_step = 0;
  for (Parser parser{bytes}; !parser.at_end();) {
    const int flags = parser.read<int>();
    JobEvent& event = events.emplace_back();
    if (flags == kIsBareProgress) {
      event.time = last_time + parser.read<Duration>();
      event.step = last_step + parser.read<std::int64_t>();
      parser.read(event.throughput);
      parser.read(event.gpu_util);
    } else {
      parser.read(event);
    }
    if (flags == kRepeatsDescriptors) {
      event.descriptors = last_descriptors;
    } else if (event.descriptors) {
      last_descriptors = event.descriptors;
    }
    last_time = event.time;
    last_step = event.step;
  }
  return events;
}

void EncodedSlices::append(const Slice& slice) {
  Slice difference = slice;
  difference.from = Time{slice.from - last_to_};
  difference.to = Time{slice.to - slice.from};
  difference.from_step -= last_to_step_;
  difference.to_step -= slice.from_step;
  Writer{bytes_}.write(difference);
  last_to_ = slice.to;
  last_to_step_ = slice.to_step;
}

template <>
std::vector<Slice> decode(std::string_view bytes) {
  std::vector<Slice> slices;
  slices.reserve(std::min(bytes.size() / kUsualSliceBytes, kUsualChunkItems));
  Slice last;
  for (Parser parser{bytes}; !parser.at_end(); last = slices.back()) {
    Slice& slice = slices.emplace_back();
    parser.read(slice);
    slice.from += last.to.time_since_epoch();
    slice.to += slice.from.time_since_epoch();
    slice.from_step += last.to_step;
    slice.to_step += slice.from_step;
  }
  return slices;
}

}  // namespace fleetpulse::state
