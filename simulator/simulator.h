#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "events/event.h"
#include "simulator/hardware.h"
#include "simulator/options.h"
#include "simulator/racks.h"
#include "simulator/truth.h"

namespace fleetpulse::simulator {

using Sink = std::function<void(Event&&)>;

/// A seeded GPU fleet that says what its schedulers, trainers, nodes and switchboards would.
///
///     Simulator fleet({.gpus = 4096, .start = now - 3 * kDay});
///     fleet.run_until(now, sink);            // history
///     fleet.run_until(now + kMinute, sink);  // and on from there
///
/// Events come in time order and depend on the options alone, not on how the run is cut into calls.
/// Memory grows with the fleet and not with time. It reads no clock, and is for one thread.
class Simulator {
 public:
  /// Throws std::invalid_argument, naming the option that is out of range.
  explicit Simulator(const Options& options);
  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;
  ~Simulator();

  /// Emits every event before `end` that has not been emitted yet.
  void run_until(Time end, const Sink& sink);

  /// Stops admitting work and breaking nodes, and runs until every job has finished for good and
  /// every node is repaired, so that the truth has no open tails. That takes some simulated days.
  /// Nothing happens afterwards.
  void drain(const Sink& sink);

  /// How far it has run: no event emitted so far is later, and none to come is earlier.
  Time now() const;

  Truth truth() const;

  std::vector<Rack> racks() const;

 private:
  class Fleet;
  std::unique_ptr<Fleet> fleet_;
};

}  // namespace fleetpulse::simulator
