#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace fleetpulse::reliability {

struct NodeExposure {
  std::int64_t failures = 0;
  double days = 0;       ///< In service.
  std::size_t pool = 0;  ///< Numbered from 0. Nodes of one pool should fail alike.
};

struct LemonVerdict {
  double expected_failures = 0;  ///< Of a sound node of its pool, in as many days.
  double probability = 0;        ///< That the node is a lemon.
  bool is_lemon = false;
};

/// Tells the nodes that fail more than their exposure explains from those that were unlucky.
///
/// It fits a mixture of sound nodes, with a Poisson rate for each pool, and a few lemons that fail
/// several times as often. Nodes are flagged, likeliest first, while the expected share of sound
/// ones among them stays under 15%. A fleet that shows no sign of lemons thus needs stronger
/// evidence. No node is flagged for fewer than three failures.
std::vector<LemonVerdict> find_lemons(std::span<const NodeExposure> nodes);

/// Jobs that died on one node with no fault to blame.
struct JobDeaths {
  std::int64_t count = 0;  ///< One for each user and day, so that a broken job array counts once.
  std::int64_t users = 0;
  double expected = 0;  ///< The count expected at the other nodes' rate of deaths.
};

/// Whether significantly too many jobs die on a node, with a Bonferroni correction for the number
/// of `nodes`. Some nodes draw riskier jobs than others, so the test is against twice the expected.
bool kills_jobs(const JobDeaths& deaths, std::size_t nodes);

}  // namespace fleetpulse::reliability
