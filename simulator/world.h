#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "simulator/agenda.h"
#include "simulator/gpu_sampler.h"
#include "simulator/random.h"
#include "simulator/simulator.h"
#include "simulator/site.h"

namespace fleetpulse::simulator {

/// What every part of the simulation shares.
struct World {
  explicit World(const Options& given)
      : options(given),
        random(given.seed),
        site(given, random),
        sampler(given, site.nodes.size()),
        now(given.start) {}

  template <class Body>
  void emit(std::size_t cluster, Body body) const {
    (*sink)(Event{site.clusters[cluster].name, std::move(body)});
  }

  std::uint64_t after(Duration delay, Task task, std::size_t subject = 0) {
    return agenda.add(now + delay, task, subject);
  }

  Options options;
  Random random;
  Site site;
  GpuSampler sampler;
  Agenda agenda;
  Time now;
  bool draining = false;
  const Sink* sink = nullptr;  ///< Set while it runs.
};

}  // namespace fleetpulse::simulator
