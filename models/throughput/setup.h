#pragma once

#include <string>
#include <string_view>

#include "events/descriptors.h"
#include "models/hardware.h"
#include "models/learning/key.h"
#include "models/throughput/sample.h"

namespace fleetpulse::throughput {

using learning::Key;

/// All that decides a job's speed: what it trains, on which hardware, configured how. Two runs of
/// one setup differ only by their power caps, by noise and by changes to the code.
struct Setup {
  /// `hardware` is canonical; `gpus` and `unit` are present; `precision` is in lower case.
  Descriptors descriptors;
  HardwareSpec spec;
  Key workload = 0;
  Key model = 0;  ///< The workload's key where the job names no model type.
  Key hardware = 0;
  Key configuration = 0;  ///< Of all else.
  Key key = 0;            ///< Of the whole setup.
};

/// The workload that a job is an instance of: the one it names, or else the job itself.
Key workload_key(std::string_view workload, std::string_view cluster, std::string_view job);
Key workload_key(const Sample& sample);

/// The stated count, or else the product of the parallel degrees.
double gpus_of(const Descriptors& job);

/// Fills in a setup of which only `descriptors` and `workload` are set.
void complete_setup(Setup& setup, const HardwareCatalog& catalog);

Setup make_setup(Descriptors descriptors, Key workload, const HardwareCatalog& catalog);
Setup make_setup(const Sample& sample, const HardwareCatalog& catalog);

/// Whether `setup` is at least as short of GPU memory as `pattern`: its GPUs have no more memory,
/// it has the same GPU count and split, and each other field that `pattern` states is the same or
/// needs more memory.
bool is_as_tight_as(const Setup& setup, const Setup& pattern);

/// Whether there is a rate to learn from: named hardware, some GPUs, and a finite rate above 0.
bool is_usable(const Sample& sample);

}  // namespace fleetpulse::throughput
