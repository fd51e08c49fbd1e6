#include "answers/power/descriptions.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "models/power/hierarchy.h"
#include "models/power/profile.h"

namespace fleetpulse::answers {
namespace {

using power::Band;
using power::StrandedStep;
using std::views::transform;

constexpr std::string_view kAboutTriggers = "What happened within a minute of it";

std::vector<power::Trigger> triggers_of(std::span<const power::FedJob> jobs) {
  std::vector<power::Trigger> triggers;
  for (const power::Trigger trigger : all_values<power::Trigger>()) {
    if (std::ranges::any_of(jobs,
                            [&](const power::FedJob& job) { return job.coincided[trigger]; })) {
      triggers.push_back(trigger);
    }
  }
  return triggers;
}

void describe_fed_job(json::Object& out, const power::FedJob& job) {
  out.field("job", job.job);
  out.field("gpus", job.gpus, "On this board");
  out.field("coincided", triggers_of({&job, 1}), kAboutTriggers);
}

void describe_transient(json::Object& out, const power::Transient& transient) {
  const power::Movement& movement = transient.movement;
  out.name("Transient");
  out.field("board", transient.board, "Null for the boards' sum");
  out.field("time", transient.minute);
  out.field("low_watts", movement.low_watts);
  out.field("high_watts", movement.high_watts);
  out.field("swing_watts", movement.swing_watts(), "The minute's greatest reading less its least");
  out.field("ramp_watts_per_minute", movement.ramp_watts_per_minute,
            "Its last reading less that of the minute before");
  out.null_unless(transient.job_count.has_value(), [&](json::Object& known) {
    known.field("coincided", triggers_of(transient.largest_jobs), kAboutTriggers);
    known.field("job_count", transient.job_count, "Null where the board's nodes are not known");
    known.field("jobs", transient.largest_jobs, describe_fed_job, "The ten largest");
  });
}

void describe_peaks(json::Object& out, const power::LoadProfile& load) {
  out.field("peak_watts", load.peak_watts);
  out.field("p99_watts", load.p99_watts);
  out.field("max_swing_watts", load.max_swing_watts, "Within one minute");
}

void describe_ramps(json::Object& out, const power::LoadProfile& load) {
  out.field("max_rise_watts_per_minute", load.max_rise_watts_per_minute);
  out.field("max_fall_watts_per_minute", load.max_fall_watts_per_minute);
  out.field("measured_s", load.measured, "The time for which the load is known");
}

void describe_total_load(json::Object& out, const power::LoadProfile& load) {
  describe_peaks(out, load);
  out.field("max_swing_ratio", load.max_swing_ratio, "Of a minute's swing to its greatest load");
  describe_ramps(out, load);
}

void describe_bands(json::Object& out, const power::LoadProfile& load) {
  const auto column = [&](double Band::* edge) {
    return load.history | transform([edge](const std::optional<Band>& band) {
             return band ? std::optional{*band.*edge} : std::nullopt;
           });
  };
  out.field("low_watts", column(&Band::low_watts));
  out.field("high_watts", column(&Band::high_watts));
}

void describe_power_history(json::Object& out, const power::Profile& profile) {
  const auto start_of = [&](int step) { return profile.history_from + step * profile.step; };
  out.name("PowerHistory");
  out.field("step_s", profile.step);
  out.field("time",
            std::views::iota(0, static_cast<int>(profile.history.size())) | transform(start_of));
  describe_bands(out, profile.total);
  out.field("stranded_watts", profile.history | transform(&StrandedStep::stranded_watts));
  out.field("gpu_raise_watts", profile.history | transform(&StrandedStep::gpu_raise_watts));
  out.field("boards", profile.history | transform(&StrandedStep::boards),
            "The fewest that were summed");
}

/// `board` is an element of `power.boards`.
void describe_board(json::Object& out, const power::BoardLoad& board,
                    const power::Stranding& power) {
  const power::Hierarchy::Link* const link =
      power.hierarchy ? power.hierarchy->find(board.board) : nullptr;
  const bool has_parent = link != nullptr && !link->parent.empty();
  const power::BoardProfile* const profile =
      power.profile ? &power.profile->boards[static_cast<std::size_t>(&board - power.boards.data())]
                    : nullptr;
  const bool has_limit = board.limit_watts.has_value();
  out.name("Board");
  out.field("board", board.board);
  out.field("limit_watts", board.limit_watts, "After derating");
  out.field("load_watts", board.load_watts, "At its reading of least headroom");
  out.field("headroom_watts",
            json::known_if(has_limit, board.limit_watts.value_or(0) - board.load_watts),
            "`limit_watts` less `load_watts`");
  out.field("gpus", board.gpus);
  out.field("max_swing_ratio",
            profile != nullptr ? profile->load.max_swing_ratio : board.max_swing_ratio,
            "Of a minute's swing to its greatest reading");
  out.field("last_watts", board.last_watts);
  out.field("last_reading", board.last_reading);
  out.field("silent", board.silent, "Whether it has had no reading for `board_silence_s`");
  out.field("reads_zero", board.reads_zero(),
            "It read only 0 W. If it feeds GPUs, it is in no figure");
  out.field("parent", has_parent ? &link->parent : nullptr, kAboutParentBoard);
  out.field("parent_inferred", has_parent && link->is_inferred,
            "The parent was found from the readings");
  out.field("summed", board.is_summed, "Its load and limit are in the cluster's");
  out.field("energy_kwh", board.energy_kwh,
            "Without gaps in its readings. Null in `now` and windows");
  out.fields_if_present(profile, [&](json::Object& detail, const power::BoardProfile& minutes) {
    describe_peaks(detail, minutes.load);
    describe_ramps(detail, minutes.load);
    detail.field("tightest_s", json::known_if(has_limit, minutes.tightest),
                 "How long it was the board that would fill first");
    detail.field("overloaded_s", json::known_if(has_limit, minutes.overloaded),
                 "How long it was over its limit, in whole minutes");
    detail.field("history", minutes.load, describe_bands);
  });
}

void describe_stranded_figures(json::Object& out, const power::Stranding& power) {
  out.field("limit_watts", power.limit_watts);
  out.field("load_watts", power.load_watts);
  out.field("stranded_watts", power.stranded_watts,
            "Headroom that the tightest board leaves unusable");
  out.field("stranded_ratio", power.stranded_ratio, "`stranded_watts` over `limit_watts`");
  out.field("stranded_gpus", power.stranded_gpus, "How many GPUs that would run");
  out.field("stranded_racks", power.stranded_racks, "How many compute racks that would run");
  out.field("gpu_raise_watts", power.gpu_raise_watts, kAboutGpuRaise);
  out.field("tightest_board", power.tightest_board, "The one that would fill first");
}

}  // namespace

void describe_stranded_power(json::Object& out, const power::Stranding& power) {
  describe_stranded_figures(out, power);
  out.field("energy_kwh", power.energy_kwh, "Of the boards that are part of no other");
  out.field("boards", power.boards, [&](json::Object& entry, const power::BoardLoad& board) {
    describe_board(entry, board, power);
  });
}

void describe_profiled_power(json::Object& out, const power::Stranding& power) {
  describe_stranded_power(out, power);
  out.fields_if_present(power.profile, [](json::Object& detail, const power::Profile& profile) {
    detail.field("p99", profile.at_p99, describe_stranded_figures,
                 "With each board at its P99 load");
    detail.field("total", profile.total, describe_total_load, "Of the boards' sum");
    detail.field("history", profile, describe_power_history,
                 "Arrays of one length, with null for a gap");
    detail.field("transients", profile.transients, describe_transient,
                 "Each is the largest swing or ramp within a clock hour");
  });
}

void describe_cluster_power(json::Object& out, const ClusterPower& power) {
  out.field("cluster", power.cluster);
  describe_profiled_power(out, power.power);
}

}  // namespace fleetpulse::answers
