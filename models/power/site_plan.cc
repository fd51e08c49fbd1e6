#include "models/power/site_plan.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "models/power/profile.h"
#include "models/power/topology.h"

namespace fleetpulse::power {
namespace {

class SitePlanner {
 public:
  SitePlanner(const ClusterSpec& cluster, Hierarchy hierarchy, const PlanRequest& request)
      : cluster_{cluster},
        request_{request},
        hierarchy_{std::move(hierarchy)},
        installed_{installed_by_board(cluster.racks, hierarchy_)} {}

  SitePlan run(const Stranding& measured) && {
    add_boards(measured);
    nest_boards();
    add_movable_racks();
    if (request_.new_racks > 0) {
      add_new_racks();
    }
    PlanProblem& problem = result_.problem;
    if (request_.raise_watts && !balance(draws()).gpu_raise_watts) {
      throw PlanError("a raise can be tried only where every board's GPUs are known",
                      "raise_watts");
    }
    problem.max_moves = request_.max_moves;
    problem.min_gain_watts = request_.min_gain_watts;
    problem.enough_raise_watts = request_.raise_watts;
    result_.plan = plan(problem);
    check_limits();
    return std::move(result_);
  }

 private:
  std::vector<PlanBoard>& boards() { return result_.problem.boards; }

  std::vector<Draw> draws() {
    std::vector<Draw> draws;
    std::ranges::transform(boards(), std::back_inserter(draws), &PlanBoard::draw);
    return draws;
  }

  void note(const std::string& board, const std::string& text) {
    result_.notes.push_back("board '" + board + "' " + text);
  }

  void add_boards(const Stranding& measured) {
    std::map<std::string_view, std::optional<std::size_t>> readings_of;
    for (const auto& [name, spec] : cluster_.boards) {
      readings_of[name];
    }
    for (std::size_t index = 0; index < measured.boards.size(); ++index) {
      readings_of[measured.boards[index].board] = index;
    }
    for (const auto& [name, index] : readings_of) {
      const BoardLoad* const peak = index ? &measured.boards[*index] : nullptr;
      const bool at_p99 = index && request_.basis == LoadBasis::kP99;
      add_board(std::string(name), peak, at_p99 ? &measured.profile->at_p99.boards[*index] : peak);
    }
    if (boards().empty()) {
      throw PlanError(
          "no board has both a limit and a load; configure boards with limit_watts and a rack file "
          "with watts, or give readings",
          "cluster");
    }
  }

  /// `planned` is the load that the request asks to plan for. It and `peak` are null for a board
  /// without readings.
  void add_board(const std::string& name, const BoardLoad* peak, const BoardLoad* planned) {
    const BoardSpec spec = board_spec(cluster_, name);
    const bool is_metered =
        peak != nullptr && !peak->has_failed_meter() && request_.basis != LoadBasis::kRacks;
    std::optional<double> limit_watts = peak != nullptr ? peak->limit_watts : std::nullopt;
    if (!limit_watts && spec.limit_watts) {
      limit_watts = *spec.limit_watts * spec.derating.value_or(1);
    }
    // A rack file that stops at the switchboards says nothing of the PDUs below them.
    const bool is_in_rack_file = !cluster_.racks.empty() &&
                                 (installed_.contains(name) || hierarchy_.ancestors(name).empty());
    const Installed& racks = installed_[name];
    if (!limit_watts) {
      note(name, "has no limit, so it is left out");
      return;
    }
    if (!is_metered && (!is_in_rack_file || !racks.racks_without_watts.empty())) {
      note(name, "has no readings to go by, nor watts for all its racks, so it is left out");
      return;
    }
    std::optional<double> gpus = peak != nullptr && peak->gpus ? peak->gpus : spec.gpus;
    if (!gpus && is_in_rack_file) {
      gpus = racks.gpus;
    }
    index_of_.emplace(name, boards().size());
    boards().push_back(
        {.name = name,
         .draw = {kPlannedShareOfLimit * *limit_watts,
                  is_metered ? planned->load_watts : racks.watts, gpus},
         .free_positions = spec.free_positions,
         .spike_watts = is_metered ? std::max(peak->load_watts - planned->load_watts, 0.0) : 0});
    result_.boards.push_back(
        {.basis = is_metered ? request_.basis : LoadBasis::kRacks, .limit_watts = *limit_watts});
  }

  void nest_boards() {
    std::vector<std::string_view> names;
    std::ranges::transform(boards(), std::back_inserter(names), &PlanBoard::name);
    const std::vector parents = hierarchy_.nest(names);
    std::vector<Draw> nested = draws();
    std::vector<std::optional<double>> below_watts(nested.size());
    for (std::size_t index = 0; index < nested.size(); ++index) {
      nested[index].parent = parents[index];
      if (const auto parent = parents[index]) {
        below_watts[*parent] = below_watts[*parent].value_or(0) + nested[index].load_watts;
      }
    }
    share_gpus(nested);
    for (std::size_t index = 0; index < nested.size(); ++index) {
      boards()[index].draw = nested[index];
      boards()[index].takes_racks =
          below_watts[index] < kFullyMeteredShare * nested[index].load_watts;
    }
  }

  /// The board at `index`, and those above it.
  std::vector<std::size_t> chain_of(std::size_t index) {
    std::vector chain{index};
    while (const auto parent = boards()[chain.back()].draw.parent) {
      chain.push_back(*parent);
    }
    return chain;
  }

  /// The rack's board, or where that is not in the plan, the nearest above it that is.
  std::optional<std::size_t> board_of(const Rack& rack) const {
    for (const std::string_view name : hierarchy_.path_to_root(rack.board)) {
      if (const auto found = index_of_.find(name); found != index_of_.end()) {
        return found->second;
      }
    }
    return std::nullopt;
  }

  void add_movable_racks() {
    std::set<std::string_view> pins_unmet(request_.pinned.begin(), request_.pinned.end());
    std::vector<MovableRack>& movable = result_.problem.racks;
    std::vector<double> movable_watts(boards().size());
    for (const Rack& rack : cluster_.racks) {
      const bool is_pinned = pins_unmet.erase(rack.name) > 0 || rack.pinned;
      const auto board = board_of(rack);
      if (rack.kind == RackKind::kService && !is_pinned && rack.watts && board) {
        movable.push_back({rack.name, *board, *rack.watts});
        movable_watts[*board] += *rack.watts;
      }
    }
    if (!pins_unmet.empty()) {
      throw PlanError("no rack '" + std::string(*pins_unmet.begin()) + "' is known", "pin");
    }
    for (std::size_t board = 0; board < boards().size(); ++board) {
      if (movable_watts[board] > boards()[board].draw.load_watts) {
        note(boards()[board].name, "reads less than its service racks' watts, so they stay");
        std::erase_if(movable, [&](const MovableRack& rack) { return rack.board == board; });
      }
    }
    if (movable.empty()) {
      result_.notes.emplace_back("no rack can move: that takes a service rack with watts");
    }
  }

  void add_new_racks() {
    const std::optional<RackSize> mean = mean_compute_rack(cluster_.racks);
    if (!request_.rack_watts && !mean) {
      throw PlanError("the new racks' watts must be given, since no compute rack's are known",
                      "rack_watts");
    }
    if (request_.board && !index_of_.contains(*request_.board)) {
      throw PlanError("no board '" + *request_.board + "' is in the plan", "board");
    }
    const RackSize rack{request_.rack_watts.value_or(mean.value_or(RackSize{}).watts),
                        request_.rack_gpus.value_or(mean.value_or(RackSize{}).gpus)};
    for (std::size_t placed = 0; placed < request_.new_racks; ++placed) {
      const std::optional<std::size_t> index = roomiest_board(rack);
      if (!index) {
        throw PlanError("there are free positions for only " + std::to_string(placed), "add_racks");
      }
      for (const std::size_t each : chain_of(*index)) {
        PlanBoard& board = boards()[each];
        board.draw = with_rack(board.draw, rack);
        if (board.free_positions) {
          --*board.free_positions;
        }
      }
      ++result_.boards[*index].new_racks;
    }
  }

  static Draw with_rack(Draw draw, const RackSize& rack) {
    draw.load_watts += rack.watts;
    if (draw.gpus) {
      *draw.gpus += rack.gpus;
    }
    return draw;
  }

  /// The board that the rack would overload least, and then the one whose GPUs could still rise
  /// most.
  std::optional<std::size_t> roomiest_board(const RackSize& rack) {
    std::optional<std::size_t> best;
    std::optional<std::pair<double, double>> most_room;
    for (std::size_t index = 0; index < boards().size(); ++index) {
      bool has_position = boards()[index].takes_racks;
      bool is_wanted = !request_.board;
      std::pair room{0.0, std::numeric_limits<double>::infinity()};
      for (const std::size_t each : chain_of(index)) {
        const PlanBoard& board = boards()[each];
        const Draw draw = with_rack(board.draw, rack);
        const double spare_watts = draw.limit_watts - draw.load_watts;
        room.first += std::min(spare_watts - board.spike_watts, 0.0);
        room.second =
            std::min(room.second, spare_watts / std::max(draw.gpus.value_or(draw.load_watts), 1.0));
        has_position = has_position && board.free_positions != 0;
        is_wanted = is_wanted || request_.board == board.name;
      }
      if (has_position && is_wanted && room > most_room) {
        best = index;
        most_room = room;
      }
    }
    return best;
  }

  void check_limits() {
    const auto fits = [&](const Draw& draw, const PlanBoard& board) {
      const double raise_watts = request_.raise_watts.value_or(0) * draw.gpus.value_or(0);
      return draw.load_watts + board.spike_watts + raise_watts <= draw.limit_watts;
    };
    const std::vector<Draw>& after = result_.plan.boards_after;
    if (request_.raise_watts || request_.new_racks > 0) {
      result_.fits_before = std::ranges::equal(draws(), boards(), fits);
      result_.fits_after = std::ranges::equal(after, boards(), fits);
    }
    for (std::size_t index = 0; index < after.size(); ++index) {
      if (after[index].load_watts > result_.boards[index].limit_watts) {
        note(boards()[index].name, "is still overloaded after the moves");
      } else if (after[index].load_watts + boards()[index].spike_watts > after[index].limit_watts) {
        note(boards()[index].name,
             "is so near its limit after the moves that its alert would fire");
      }
    }
  }

  const ClusterSpec& cluster_;
  const PlanRequest& request_;
  Hierarchy hierarchy_;
  std::map<std::string, Installed, std::less<>> installed_;
  std::map<std::string, std::size_t, std::less<>> index_of_;
  SitePlan result_;
};

}  // namespace

SitePlan plan_site(const ClusterSpec& cluster, const Stranding& measured,
                   const PlanRequest& request) {
  return SitePlanner{
      cluster, measured.hierarchy ? *measured.hierarchy : configured_hierarchy(cluster), request}
      .run(measured);
}

}  // namespace fleetpulse::power
