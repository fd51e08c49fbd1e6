#pragma once

#include "cli/commands.h"
#include "simulator/simulator.h"

namespace fleetpulse::cli {

/// `--days`. Throws UsageError if it is out of range.
Duration simulated_span(const Arguments& arguments, double default_days);

/// A fleet of `--gpus` and `--seed`, otherwise as in `defaults`. Throws UsageError.
simulator::Simulator simulated_fleet(const Arguments& arguments, simulator::Options defaults);

/// Made-up budgets for the simulated teams, on a fleet of `gpus`.
std::vector<Budget> simulated_budgets(double gpus);

/// Gives the simulated racks to each of the fleet's clusters that `site` does not describe.
void add_simulated_racks(const simulator::Simulator& fleet, Site& site);

}  // namespace fleetpulse::cli
