#include "answers/power/caps.h"

#include <fmt/format.h>

#include <algorithm>

#include "answers/cells.h"
#include "answers/prediction/samples.h"
#include "answers/text.h"
#include "state/fold/memo.h"

namespace fleetpulse::answers {
namespace {

using power::BoardCaps;
using power::CapChoice;

std::optional<power::CapLadder> ladder_of(const state::Snapshot& snapshot,
                                          const std::string& cluster) {
  constexpr std::size_t kMaxAttempts = 5000;
  std::vector<throughput::Sample> samples = newest_samples(snapshot, kMaxAttempts);
  std::ranges::move(running_attempts(snapshot), std::back_inserter(samples));
  // With no job to go by, this one stands for the cluster. Beside any job it weighs nothing.
  samples.push_back({.cluster = cluster, .descriptors = {.gpus = 1}, .ran = Duration{1}});
  for (throughput::Sample& sample : samples) {
    if (sample.descriptors.hardware.empty()) {
      sample.descriptors.hardware = snapshot.site->spec_of(sample.cluster).hardware;
    }
  }
  std::erase_if(samples, [](const auto& sample) { return sample.descriptors.hardware.empty(); });
  return power::cap_ladder(samples, cluster, snapshot.site->hardware);
}

void describe_cap_step(json::Object& out, const power::CapStep& step) {
  out.field("cap_ratio", step.cap_ratio, "The cap's share of each GPU's rating");
  out.field("power_limit_watts", step.cap_watts, "Null where the GPUs' ratings differ");
  out.field("gpu_watts", step.gpu_watts, "The mean draw for each GPU");
  out.field("speed_ratio", step.speed_ratio, "The jobs' speed, against now");
  out.field("assumed", step.is_assumed, "Whether the fleet has yet to measure this");
}

void describe_cap_choice(json::Object& out, const CapChoice& choice) {
  out.name("CapChoice");
  describe_cap_step(out, choice.step);
  out.field("more_gpus", choice.more_gpus);
  out.field("load_watts", choice.load_watts);
  out.field("work_ratio", choice.work_ratio, "The board's work, against now");
}

void describe_board_caps(json::Object& out, const std::pair<std::string, BoardCaps>& named) {
  const auto& [board, caps] = named;
  out.name("BoardCaps");
  out.field("board", board);
  out.field("gpus", caps.gpus, "Those that no board below it feeds");
  out.field("more_gpus_uncapped", caps.more_gpus_uncapped, "The room if no cap changes");
  out.field("with_same_gpus", caps.with_same_gpus, describe_cap_choice,
            "The cap that gives the most work. Null if none keeps the board within its limit");
  out.field("with_more_gpus", caps.with_more_gpus, describe_cap_choice,
            "The same, if GPUs are added until the board is full");
}

std::string cap_cell(const Json& choice) {
  if (choice.is_null()) {
    return "none fits";
  }
  const std::optional<double> cap_watts = number_in(choice.at("power_limit_watts"));
  return (cap_watts ? watts(cap_watts) : percent(number_in(choice.at("cap_ratio")))) +
         (choice.at("assumed").get<bool>() ? "*" : "");
}

}  // namespace

std::optional<CapsAnswer> plan_caps(const state::Snapshot& snapshot, const std::string& cluster,
                                    const power::SitePlan& site) {
  std::vector<power::Draw> boards = site.plan.boards_after;
  if (std::ranges::none_of(boards, [](const power::Draw& board) { return board.gpus > 0; })) {
    return std::nullopt;
  }
  const auto ladder = snapshot.memo->get(
      "cap ladder of " + cluster, snapshot,
      [cluster](const state::Snapshot& from) { return ladder_of(from, cluster); });
  if (!*ladder) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < boards.size(); ++index) {
    boards[index].load_watts += site.problem.boards[index].spike_watts;
  }
  CapsAnswer answer{**ladder};
  for (const BoardCaps& caps : power::plan_caps(boards, answer.ladder)) {
    answer.boards.emplace_back(site.problem.boards[caps.board].name, caps);
  }
  return answer.boards.empty() ? std::nullopt : std::optional{std::move(answer)};
}

void describe_caps(json::Object& out, const CapsAnswer& caps) {
  double gpus = 0;
  double more_gpus = 0;
  double more_gpus_uncapped = 0;
  double work = 0;
  for (const auto& [name, board] : caps.boards) {
    const CapChoice choice = board.with_more_gpus.value_or(CapChoice{.work_ratio = 1});
    gpus += board.gpus;
    more_gpus += choice.more_gpus;
    more_gpus_uncapped += board.more_gpus_uncapped;
    work += board.gpus * choice.work_ratio;
  }
  out.name("CapPlan");
  out.field("gpu_watts", caps.ladder.gpu_watts, "The mean draw for each GPU now");
  out.field("more_gpus", more_gpus, "What the boards have room for under the best caps");
  out.field("more_gpus_uncapped", more_gpus_uncapped, "What they have room for if no cap changes");
  out.field("work_ratio", json::known_if(gpus > 0, work / std::max(gpus, 1.0)),
            "The work with `more_gpus`, against now");
  out.field("boards", caps.boards, describe_board_caps);
  out.field("steps", caps.ladder.steps, describe_cap_step, "The caps that were weighed");
}

std::string caps_section(const Json& caps) {
  Table table("lrrrrrr",
              {"board", "GPUs", "best cap", "work", "cap with more GPUs", "more GPUs", "work"});
  bool is_assumed = false;
  for (const Json& board : caps.at("boards")) {
    const Json& same = board.at("with_same_gpus");
    const Json& more = board.at("with_more_gpus");
    const auto figure = [](const Json& choice, const char* key) {
      return choice.is_null() ? std::nullopt : number_in(choice.at(key));
    };
    is_assumed = is_assumed || (!more.is_null() &&
                                (more.at("assumed").get<bool>() || same.at("assumed").get<bool>()));
    table.add({text(board.at("board")), number(number_in(board.at("gpus"))), cap_cell(same),
               percent(figure(same, "work_ratio")), cap_cell(more),
               number(figure(more, "more_gpus")), percent(figure(more, "work_ratio"))});
  }
  return fmt::format(
             "Power caps make room for {} more GPUs, and {} of today's work. Without new caps "
             "there is room for {}.\n",
             number(number_in(caps.at("more_gpus"))), percent(number_in(caps.at("work_ratio"))),
             number(number_in(caps.at("more_gpus_uncapped")))) +
         table.to_string() +
         (is_assumed ? "  * Assumed. Run a few jobs under several caps to measure it.\n" : "");
}

}  // namespace fleetpulse::answers
