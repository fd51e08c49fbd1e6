#include <ranges>

#include "answers/power/documents.h"
#include "answers/power/power_report.h"
#include "models/power/hierarchy.h"
#include "models/power/profile.h"

namespace fleetpulse::answers {
namespace {

using power::Band;
using power::StrandedStep;

Json triggers_of(const EnumMap<power::Trigger, bool>& did) {
  Json list = Json::array();
  for (const power::Trigger trigger : all_values<power::Trigger>()) {
    if (did[trigger]) {
      list.push_back(name_of(trigger));
    }
  }
  return list;
}

Json transient_of(const power::Transient& transient) {
  const power::Movement& movement = transient.movement;
  EnumMap<power::Trigger, bool> any_did;
  const Json jobs = array_of(transient.largest_jobs, [&](const power::FedJob& job) {
    for (const power::Trigger trigger : all_values<power::Trigger>()) {
      any_did[trigger] = any_did[trigger] || job.did[trigger];
    }
    return Json{{"job", job.job}, {"gpus", job.gpus}, {"coincided", triggers_of(job.did)}};
  });
  return {{"board", or_null(transient.board)},
          {"time", format_time(transient.minute)},
          {"low_watts", movement.low_watts},
          {"high_watts", movement.high_watts},
          {"swing_watts", movement.swing_watts()},
          {"ramp_watts_per_minute", or_null(movement.ramp_watts_per_minute)},
          {"coincided", transient.job_count ? triggers_of(any_did) : Json()},
          {"job_count", or_null(transient.job_count)},
          {"jobs", transient.job_count ? jobs : Json()}};
}

Json load_of(const power::LoadProfile& load) {
  return {{"peak_watts", or_null(load.peak_watts)},
          {"p99_watts", or_null(load.p99_watts)},
          {"max_swing_watts", or_null(load.max_swing_watts)},
          {"max_swing_ratio", or_null(load.max_swing_ratio)},
          {"max_rise_watts_per_minute", or_null(load.max_rise_watts_per_minute)},
          {"max_fall_watts_per_minute", or_null(load.max_fall_watts_per_minute)},
          {"measured_s", to_seconds(load.measured)}};
}

Json bands_of(const power::LoadProfile& load) {
  const auto column = [&](double Band::* edge) {
    return array_of(load.history, [&](const std::optional<Band>& band) {
      return band ? Json(*band.*edge) : Json();
    });
  };
  return {{"low_watts", column(&Band::low_watts)}, {"high_watts", column(&Band::high_watts)}};
}

Json history_of(const power::Profile& profile) {
  const auto column = [&](std::optional<double> StrandedStep::* figure) {
    return array_of(profile.history, [&](const StrandedStep& at) { return or_null(at.*figure); });
  };
  Json history{{"step_s", to_seconds(profile.step)}};
  history["time"] =
      array_of(std::views::iota(0, static_cast<int>(profile.history.size())),
               [&](int at) { return format_time(profile.history_from + at * profile.step); });
  history.update(bands_of(profile.total));
  history["stranded_watts"] = column(&StrandedStep::stranded_watts);
  history["gpu_raise_watts"] = column(&StrandedStep::gpu_raise_watts);
  history["boards"] = array_of(profile.history, [](const StrandedStep& at) { return at.boards; });
  return history;
}

Json board_of(const power::BoardLoad& board, const power::Hierarchy* hierarchy) {
  const power::Hierarchy::Link* const link =
      hierarchy != nullptr ? hierarchy->find(board.board) : nullptr;
  const bool has_parent = link != nullptr && !link->parent.empty();
  return {
      {"board", board.board},
      {"limit_watts", or_null(board.limit_watts)},
      {"load_watts", board.load_watts},
      {"headroom_watts", board.limit_watts ? Json(*board.limit_watts - board.load_watts) : Json()},
      {"gpus", or_null(board.gpus)},
      {"max_swing_ratio", or_null(board.max_swing_ratio)},
      {"last_watts", board.last_watts},
      {"last_reading", format_time(board.last_reading)},
      {"silent", board.silent},
      {"reads_zero", board.reads_zero()},
      {"parent", has_parent ? Json(link->parent) : Json()},
      {"parent_inferred", has_parent && link->is_inferred},
      {"summed", board.is_summed}};
}

void add_profile(const power::Profile& profile, Json& entry) {
  for (std::size_t index = 0; index < profile.boards.size(); ++index) {
    const power::BoardProfile& minutes = profile.boards[index];
    Json& board = entry["boards"][index];
    const bool has_limit = !board["limit_watts"].is_null();
    board.update(load_of(minutes.load));
    board["tightest_s"] = has_limit ? Json(to_seconds(minutes.tightest)) : Json();
    board["overloaded_s"] = has_limit ? Json(to_seconds(minutes.overloaded)) : Json();
    board["history"] = bands_of(minutes.load);
  }
  entry["p99"] = stranded_figures(profile.at_p99);
  entry["total"] = load_of(profile.total);
  entry["history"] = history_of(profile);
  entry["transients"] = array_of(profile.transients, transient_of);
}

Json stranding_of(const power::Stranding& power) {
  Json entry = stranded_figures(power);
  entry["boards"] = array_of(power.boards, [&](const power::BoardLoad& board) {
    return board_of(board, power.hierarchy.get());
  });
  if (power.profile) {
    add_profile(*power.profile, entry);
  }
  return entry;
}

Json view_of(const PowerView& view) {
  Json entry{{"cluster", view.over_range.cluster},
             {"from", format_time(view.range.from)},
             {"to", format_time(view.range.to)},
             {"now", stranding_of(view.now)}};
  for (std::size_t index = 0; index < kWindows.size(); ++index) {
    entry["windows"][std::string(kWindows[index].name)] = stranding_of(view.windows[index]);
  }
  entry.update(stranding_of(view.over_range.power));
  return entry;
}

}  // namespace

Json stranded_figures(const power::Stranding& power) {
  return {{"limit_watts", or_null(power.limit_watts)},
          {"load_watts", or_null(power.load_watts)},
          {"stranded_watts", or_null(power.stranded_watts)},
          {"stranded_ratio", or_null(power.stranded_ratio)},
          {"stranded_gpus", or_null(power.stranded_gpus)},
          {"stranded_racks", or_null(power.stranded_racks)},
          {"gpu_raise_watts", or_null(power.gpu_raise_watts)},
          {"tightest_board", or_null(power.tightest_board)}};
}

Json power_entry(const ClusterPower& power) {
  Json entry{{"cluster", power.cluster}};
  entry.update(stranding_of(power.power));
  return entry;
}

std::string power_json(std::optional<Time> as_of, std::span<const PowerView> clusters) {
  return to_line({{"as_of", or_null(as_of)}, {"clusters", array_of(clusters, view_of)}});
}

}  // namespace fleetpulse::answers
