#include "answers/activity/descriptions.h"

#include <fmt/core.h>

#include "answers/cells.h"

namespace fleetpulse::answers {
namespace {

using activity::Sum;

/// After every other column of a report.
constexpr int kActivityColumns = 100;
constexpr double kWholeCoverage = 0.995;

std::string over_share(const Json& figures, const std::string& pointer) {
  const std::optional<double> coverage = figure(figures, pointer);
  return coverage < kWholeCoverage
             ? fmt::format(", over the {} of GPU time that was sampled", percent(coverage))
             : "";
}

std::string spare_phrase(const Json& figures, const std::string& key) {
  const Json& spare = figures.at(key);
  if (spare.is_null()) {
    return "";
  }
  std::string phrase;
  const auto add = [&](const char* pointer, std::string_view unit) {
    if (const auto amount = figure(spare, pointer); amount > 0) {
      phrase += fmt::format("{}{} {}", phrase.empty() ? "" : ", ", number(amount), unit);
    }
  };
  add("/gpu_hours", "GPU-hours");
  add("/busy_gpu_hours", "of them busy");
  add("/energy_kwh", "kWh");
  return phrase;
}

}  // namespace

void describe_usage(json::Object& out, const activity::Usage& usage, goodput::GpuTime allocated) {
  out.object("activity", [&](json::Object& its) {
    its.name("Activity");
    its.column({kActivityColumns})
        .field("busy_gpu_hours", usage.busy_gpu_hours(), "Held, at 5% utilisation or more");
    its.column({kActivityColumns})
        .field("idle_gpu_hours", usage.idle_gpu_hours(), "Held, at under 5% utilisation");
    its.column({kActivityColumns})
        .field("hung_gpu_hours", usage.hung_gpu_hours(),
               "The part of the busy time that was a hang");
    its.column({kActivityColumns})
        .field("mean_util", usage.mean_util(), "From 0 to 1, over the sampled time");
    its.column({kActivityColumns, "activity_coverage"})
        .field("coverage", usage.coverage(Sum::kSampledS, allocated),
               "The share of GPU time that was sampled. The rest is in no other figure");
  });
  out.column({kActivityColumns})
      .field("energy_kwh", usage.energy_kwh(), "What the jobs' GPUs were measured to draw");
  out.object("energy", [&](json::Object& its) {
    its.name("Energy");
    its.column({kActivityColumns, "energy_coverage"})
        .field("coverage", usage.coverage(Sum::kMeteredS, allocated),
               "The share of GPU time whose energy was measured");
    its.column({kActivityColumns})
        .field("lost_kwh", usage.kwh(usage.lost_joules), "Of training that had to be done again");
    its.column({kActivityColumns})
        .field("stalled_kwh", usage.kwh(usage.stalled_joules), "Stalled or hung");
    its.column({kActivityColumns})
        .field("idle_kwh",
               json::known_if(usage.mean_util() && usage.energy_kwh(),
                              usage.kwh(usage.idle_joules).value_or(0)),
               "Of idle GPUs, in time that was neither lost nor stalled");
  });
}

void describe_spare_usage(json::Object& out, const SpareUsage& spare) {
  const auto describe = [](json::Object& its, const activity::Usage& usage) {
    const std::optional<double> busy = usage.busy_gpu_hours();
    its.name("SpareGpus");
    its.field("gpu_hours", busy ? std::optional{*busy + *usage.idle_gpu_hours()} : std::nullopt);
    its.field("busy_gpu_hours", busy);
    its.field("energy_kwh", usage.energy_kwh());
  };
  const auto if_any = [&](activity::Spare kind) {
    return spare[kind].sums.empty() ? nullptr : &spare[kind];
  };
  out.field(
      "unheld", if_any(activity::Spare::kUnheld), describe,
      "Sampled GPUs that no known job held. Null if there were none, and for a job or a label");
  out.field("unattributed", if_any(activity::Spare::kUnattributed), describe,
            "The same for GPUs that a job may have held, where nothing says which job");
}

void describe_gpu_name(json::Object& out, const activity::GpuName& gpu) {
  out.name("Gpu");
  out.field("node", gpu.node);
  out.field("gpu", gpu.gpu);
}

std::string activity_phrase(const Json& figures) {
  const std::optional<double> busy = figure(figures, "/activity/busy_gpu_hours");
  if (!busy) {
    return "";
  }
  const double idle = figure(figures, "/activity/idle_gpu_hours").value_or(0);
  const double hung = figure(figures, "/activity/hung_gpu_hours").value_or(0);
  return fmt::format(
      "{} idle ({} GPU-hours){}, mean utilisation {}{}", percent(idle / (*busy + idle)),
      number(idle), hung > 0 ? fmt::format(", {} GPU-hours hung", number(hung)) : "",
      percent(figure(figures, "/activity/mean_util")), over_share(figures, "/activity/coverage"));
}

std::string energy_phrase(const Json& figures) {
  const std::optional<double> kwh = figure(figures, "/energy_kwh");
  if (!kwh) {
    return "";
  }
  Json wasted = Json::object();
  for (const std::string part : {"lost", "stalled", "idle"}) {
    if (const auto its = figure(figures, "/energy/" + part + "_kwh"); its > 0) {
      wasted[part] = *its;
    }
  }
  return fmt::format("{} kWh{}{}", number(kwh),
                     wasted.empty() ? "" : " (" + ranked_counts(wasted) + ')',
                     over_share(figures, "/energy/coverage"));
}

void add_activity_rows(const Json& figures, Table& table) {
  for (const auto& [title, phrase] :
       {std::pair{"GPU activity", activity_phrase(figures)},
        std::pair{"GPU energy", energy_phrase(figures)},
        std::pair{"Held by no job", spare_phrase(figures, "unheld")},
        std::pair{"Holder unknown", spare_phrase(figures, "unattributed")}}) {
    if (!phrase.empty()) {
      table.add({title, phrase});
    }
  }
}

std::string suspect_phrase(const Json& job) {
  const Json& gpu = job.at("suspect_gpu");
  return gpu.is_null() ? ""
                       : fmt::format("GPU {} of {} differs from the rest", text(gpu.at("gpu")),
                                     text(gpu.at("node")));
}

std::string gpus_phrase(const Json& gpus) {
  constexpr int kMostNodes = 4;
  std::string phrase;
  std::string node;
  int nodes = 0;
  for (const Json& gpu : gpus) {
    const bool is_new_node = node != text(gpu.at("node"));
    node = text(gpu.at("node"));
    if (is_new_node && ++nodes > kMostNodes) {
      return phrase + "; ...";
    }
    phrase += is_new_node ? fmt::format("{}{}: ", nodes > 1 ? "; " : "", node) : ", ";
    phrase += text(gpu.at("gpu"));
  }
  return phrase;
}

}  // namespace fleetpulse::answers
