#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "models/reliability/cluster_nodes.h"
#include "models/reliability/lemons.h"
#include "models/reliability/waste.h"

namespace fleetpulse::reliability {

/// Mildest first.
enum class NodeAction : std::uint8_t { kNone, kWatch, kDiagnose, kReplaceGpu, kRepair };

/// The evidence against one node over a range of time.
struct NodeAssessment {
  std::string cluster;
  std::string node;
  NodeStatus status;
  bool is_out = false;  ///< Out of service now.

  NodeExposure exposure;  ///< Without `shared_failures`.
  LemonVerdict verdict;
  std::int64_t shared_failures = 0;
  EnumMap<Cause, std::int64_t> failures_by_cause;
  std::optional<Time> last_failure;
  std::string suspect_gpu;  ///< The GPU, if any, with three or more and most of the failures.
  std::int64_t warnings = 0;
  std::int64_t times_out_of_service = 0;

  JobDeaths job_deaths;  ///< `expected` is 0 unless the node was worth testing.
  bool kills_jobs = false;
  std::int64_t first_failures = 0;  ///< Jobs whose logs say that they failed here first.
  std::int64_t interruptions = 0;   ///< Interruptions that the node is to blame for.
  Waste waste;

  bool is_lemon() const { return verdict.is_lemon || kills_jobs; }
  bool has_had_trouble() const {
    return last_failure || is_out || is_lemon() || first_failures > 0;
  }
  bool is_worth_listing() const { return has_had_trouble() || warnings > 0; }
  /// Greater for a worse node. Those with only warnings come last, by how many they have.
  auto rank() const {
    return std::tuple{is_lemon(), kills_jobs, exposure.failures > 0, has_had_trouble(),
                      has_had_trouble() ? verdict.probability : static_cast<double>(warnings)};
  }
  NodeAction action() const;
};

/// By node.
using NodeAssessments = std::map<std::string, NodeAssessment>;

/// Assesses the nodes by their own failures. `nodes` has those of `range`. What jobs say of a node
/// is for the caller and JobDeathLog to add.
NodeAssessments assess_nodes(const std::string& cluster, const ClusterNodes& nodes, TimeRange range,
                             Time now);

/// Gathers the jobs that died with no fault to blame, to find the nodes that kill jobs.
class JobDeathLog {
 public:
  /// `nodes` must outlive the log.
  explicit JobDeathLog(NodeAssessments& nodes) : nodes_(nodes) {}

  /// A death for which each of the `suspects` may be to blame.
  void add(const std::string& user, Time time, std::span<const std::string> suspects);

  /// A death whose log says that the job failed first on `first`, which is one of the assessed
  /// nodes. That clears the other nodes that the job `held`, however many they are.
  void add_first_failure(const std::string& user, Time time, const std::string& first,
                         std::span<const std::string> held);

  /// Sets the nodes' `job_deaths` and `kills_jobs`; call it once. `attempts` are the cluster's.
  /// `attempts_on` may be slow, and is called only for the 100 nodes with the most deaths.
  void judge(double attempts, const std::function<double(const std::string& node)>& attempts_on);

 private:
  struct Death {
    NodeAssessment* node;
    std::size_t user;
    Time day;
    bool is_counted_elsewhere;  ///< The cluster's total has it under another of the job's nodes.

    auto operator<=>(const Death&) const = default;
  };

  /// A node's part in the deaths whose logs say where the job failed first.
  struct FirstFailures {
    std::set<std::pair<std::string, Time>> user_days;
    std::set<std::string> users;
    double expected = 0;  ///< The count expected if a job's nodes are equally likely to fail first.
  };

  /// Sets each node's counts of deaths and users. Returns the cluster's count of deaths.
  double count_deaths();

  NodeAssessments& nodes_;
  std::map<std::string, std::size_t> user_numbers_;
  std::vector<Death> deaths_;
  std::map<std::string, FirstFailures> first_failures_;
};

struct ClusterFailures {
  std::string cluster;
  std::int64_t nodes = 0;
  std::int64_t nodes_out = 0;  ///< Out of service now.
  std::int64_t failures = 0;
  double node_days = 0;
  bool lacks_sound_nodes = false;
  std::vector<std::string> lemons;
  std::int64_t lemons_in_service = 0;
};

ClusterFailures sum_failures(const std::string& cluster, const ClusterNodes& records,
                             const NodeAssessments& nodes);

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::NodeAction> =
    names("none", "watch", "diagnose", "replace_gpu", "repair");
