#include "models/power/plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>

#include "models/power/site_plan.h"
#include "tests/support/power_site.h"

namespace fleetpulse::power {
namespace {

/// Up to five boards, a parent of two of them, and seven racks. Some boards are overloaded, full,
/// or without GPUs.
PlanProblem small_site(std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const auto below = [&](std::size_t limit) { return random() % limit; };
  const auto amount = [&](std::size_t limit) { return static_cast<double>(below(limit)); };
  const bool gpus_known = below(5) > 0;
  PlanProblem problem;
  problem.boards.resize(2 + below(4));
  for (PlanBoard& board : problem.boards) {
    board.draw = {.limit_watts = 1000, .load_watts = 500 + amount(350)};
    if (gpus_known) {
      board.draw.gpus = 4 * amount(5);
    }
    if (below(2) == 0) {
      board.free_positions = below(3);
    }
    board.spike_watts = below(4) == 0 ? amount(100) : 0;
  }
  problem.racks.resize(1 + below(problem.boards.size() > 3 ? 5 : 7));
  for (MovableRack& rack : problem.racks) {
    rack = {.board = below(problem.boards.size()), .watts = 10 + amount(150)};
    problem.boards[rack.board].draw.load_watts += rack.watts;
  }
  if (below(3) == 0) {
    problem.max_moves = below(4);
  }
  if (below(3) == 0) {
    // One more board feeds the first two.
    Draw& one = problem.boards[0].draw;
    Draw& other = problem.boards[1].draw;
    one.parent = other.parent = problem.boards.size();
    const Draw both{.limit_watts = 1500 + amount(500),
                    .load_watts = one.load_watts + other.load_watts,
                    .gpus = gpus_known ? std::optional{*one.gpus + *other.gpus} : std::nullopt};
    problem.boards.push_back({.draw = both, .takes_racks = false});
  }
  return problem;
}

/// The boards as moves leave them, worked out without the planner's help.
class Hall {
 public:
  explicit Hall(const PlanProblem& problem) : problem_{problem}, gained_(problem.boards.size()) {
    std::ranges::transform(problem.boards, std::back_inserter(draws_), &PlanBoard::draw);
  }

  void move(const MovableRack& rack, std::size_t to) {
    for (std::optional from = rack.board; from; from = draws_[*from].parent) {
      draws_[*from].load_watts -= rack.watts;
    }
    for (std::optional onto = to; onto; onto = draws_[*onto].parent) {
      draws_[*onto].load_watts += rack.watts;
    }
    --gained_[rack.board];
    ++gained_[to];
    moves_ += rack.board == to ? 0 : 1;
  }

  bool is_allowed() const {
    for (std::size_t index = 0; index < draws_.size(); ++index) {
      const PlanBoard& board = problem_.boards[index];
      const double load_watts = draws_[index].load_watts;
      if (gained_[index] > board.free_positions.value_or(board.takes_racks ? gained_[index] : 0) ||
          (load_watts > board.draw.load_watts &&
           load_watts + board.spike_watts > board.draw.limit_watts)) {
        return false;
      }
    }
    return moves_ <= problem_.max_moves.value_or(moves_);
  }

  /// Overload, stranded milliwatts, and moves.
  std::tuple<double, std::int64_t, std::size_t> rank() const {
    double overload_watts = 0;
    for (const Draw& draw : draws_) {
      overload_watts += std::max(draw.load_watts - draw.limit_watts, 0.0);
    }
    return {overload_watts, std::llround(balance(draws_).stranded_watts * 1000), moves_};
  }

 private:
  const PlanProblem& problem_;
  std::vector<Draw> draws_;
  std::vector<std::int64_t> gained_;
  std::size_t moves_ = 0;
};

auto best_of_every_assignment(const PlanProblem& problem) {
  auto best = Hall{problem}.rank();
  const std::size_t boards = problem.boards.size();
  const auto assignments = static_cast<std::size_t>(std::pow(boards, problem.racks.size()));
  for (std::size_t assignment = 0; assignment < assignments; ++assignment) {
    Hall hall{problem};
    for (std::size_t digits = assignment; const MovableRack& rack : problem.racks) {
      hall.move(rack, digits % boards);
      digits /= boards;
    }
    best = hall.is_allowed() ? std::min(best, hall.rank()) : best;
  }
  return best;
}

/// Makes the moves, and checks the boards after every step.
Hall carry_out(const PlanProblem& problem, const Plan& plan) {
  Hall hall{problem};
  for (std::size_t index = 0; index < plan.moves.size(); ++index) {
    const Move& move = plan.moves[index];
    hall.move(problem.racks[move.rack], move.to);
    if (index + 1 == plan.moves.size() || plan.moves[index + 1].step != move.step) {
      EXPECT_TRUE(hall.is_allowed()) << "after step " << move.step;
    }
  }
  return hall;
}

TEST(Planner, EqualsExhaustiveSearchAndNeverOverloadsABoard) {
  int plans_with_moves = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    const PlanProblem problem = small_site(seed);
    const Plan found = plan(problem);
    ASSERT_EQ(carry_out(problem, found).rank(), best_of_every_assignment(problem));
    ASSERT_TRUE(found.is_optimal);
    ASSERT_LE(found.bound.stranded_watts, found.after.stranded_watts + 1e-6);
    plans_with_moves += found.moves.empty() ? 0 : 1;
  }
  EXPECT_GT(plans_with_moves, 300);
}

TEST(Planner, FreesNineTenthsOfItsBoundOnAHundredMegawattSite) {
  const ClusterSpec cluster = hundred_megawatt_site(1);
  const SitePlan site = plan_site(cluster, {}, {});
  const double before_watts = site.plan.before.stranded_watts;
  ASSERT_GT(before_watts, 5e6);
  EXPECT_GE(before_watts - site.plan.after.stranded_watts,
            0.9 * (before_watts - site.plan.bound.stranded_watts));
  carry_out(site.problem, site.plan);
  for (const Move& move : site.plan.moves) {
    const auto rack =
        std::ranges::find(cluster.racks, site.problem.racks[move.rack].name, &Rack::name);
    EXPECT_TRUE(rack->kind == RackKind::kService && !rack->pinned) << rack->name;
  }
}

TEST(Planner, StopsAtTheRaiseOrTheGainThatIsAskedFor) {
  const ClusterSpec cluster = hundred_megawatt_site(1);
  const Plan full = plan_site(cluster, {}, {}).plan;
  const double half =
      (full.before.gpu_raise_watts.value() + full.after.gpu_raise_watts.value()) / 2;
  const SitePlan enough = plan_site(cluster, {}, {.raise_watts = half});
  EXPECT_EQ(enough.fits_before, false);
  EXPECT_EQ(enough.fits_after, true);
  EXPECT_LT(enough.plan.moves.size(), full.moves.size() / 2);

  const Plan thrifty = plan_site(cluster, {}, {.min_gain_watts = 50'000}).plan;
  EXPECT_LT(thrifty.moves.size(), full.moves.size());
  EXPECT_GE(thrifty.before.stranded_watts - thrifty.after.stranded_watts,
            50'000 * static_cast<double>(thrifty.moves.size()));
}

TEST(Planner, SwapsRacksBetweenFullBoardsInOneStep) {
  const Plan found = plan({.boards = {{"a", {1000, 900, 10}, 0}, {"b", {1000, 700, 10}, 0}},
                           .racks = {{"large", 0, 150}, {"small", 1, 50}}});
  ASSERT_EQ(found.moves.size(), 2);
  EXPECT_EQ(found.moves[0].step, found.moves[1].step);
  EXPECT_EQ(found.after.gpu_raise_watts, 20);
}

}  // namespace
}  // namespace fleetpulse::power
