#include "answers/routing/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "answers/cells.h"
#include "answers/prediction/candidates.h"
#include "answers/prediction/samples.h"
#include "answers/share/common.h"
#include "answers/share/queue.h"
#include "base/http/problem.h"
#include "base/numbers.h"
#include "base/statistics.h"
#include "base/text.h"
#include "events/limits.h"
#include "models/pools/find_hardware.h"

namespace fleetpulse::answers {
namespace {

using routing::PoolSize;

constexpr std::size_t kMaxReplayedPools = 64;

[[noreturn]] void refuse_pools(const std::string& problem) {
  throw http::Problem(http::kBadRequest, problem, std::string{kReplayedPools.name});
}

PoolSize* find_pool(std::vector<PoolSize>& all, const std::string& hardware) {
  const auto found = pools::find_hardware(all, hardware, &PoolSize::hardware);
  return found == all.end() ? nullptr : &all[static_cast<std::size_t>(found - all.cbegin())];
}

/// Empty unless every node is known, with its type.
std::vector<PoolSize> installed_pools(const state::Snapshot& snapshot, const std::string& name) {
  share::ClusterState cluster = cluster_with_nodes(snapshot, name);
  for (auto& [unused, node] : cluster.nodes) {
    node.is_out = false;
  }
  std::vector<PoolSize> all;
  for (const auto& [hardware, gpus] : share::gpus_by_hardware(cluster)) {
    all.push_back({hardware, gpus});
  }
  return all;
}

/// For each type that jobs name, the most GPUs that they held at once.
std::vector<PoolSize> observed_pools(std::span<const runtime::Attempt> attempts) {
  std::vector<PoolSize> all;
  std::map<std::string, std::vector<runtime::Attempt>> by_pool;
  for (const runtime::Attempt& attempt : attempts) {
    const std::string& hardware = attempt.descriptors.hardware;
    if (!hardware.empty() && all.size() <= kMaxReplayedPools) {
      const PoolSize* known = find_pool(all, hardware);
      by_pool[(known != nullptr ? *known : all.emplace_back(PoolSize{hardware})).hardware]
          .push_back(attempt);
    }
  }
  for (PoolSize& pool : all) {
    pool.gpus = share::peak_gpus_of(by_pool.at(pool.hardware));
  }
  return all;
}

/// Applies `h100=512,a100=+256`. Returns how many pools it gave a size outright.
std::size_t resize_pools(std::string_view list, const SiteHardware& known,
                         const HardwareCatalog& catalog, std::vector<PoolSize>& all) {
  std::size_t stated = 0;
  while (!list.empty() && all.size() <= kMaxReplayedPools) {
    const std::string_view item = trim(take_until(list, ','));
    std::string_view amount = item;
    const std::string hardware = catalog.canonical(trim(take_until(amount, '=')));
    amount = trim(amount);
    const bool is_change = take_prefix(amount, "+") || amount.starts_with('-');
    const std::optional<double> gpus = parse_plain<double>(amount);
    if (hardware.empty() || !gpus || !std::isfinite(*gpus)) {
      refuse_pools(fmt::format("{} is not like h100=512 or h100=+256", quote(item)));
    }
    PoolSize* pool = find_pool(all, hardware);
    if (pool == nullptr) {
      try {
        known.require_known(hardware, "");
      } catch (const BadPredictionRequest& unknown) {
        refuse_pools(unknown.what());
      }
      pool = &all.emplace_back(PoolSize{hardware});
    }
    pool->gpus = *gpus + (is_change ? pool->gpus : 0);
    stated += is_change ? 0 : 1;
    if (pool->gpus < 0 || pool->gpus > kMaxGpus) {
      refuse_pools(fmt::format("{} gives the pool {} GPUs; it can have 0 to {}", quote(item),
                               pool->gpus, kMaxGpus));
    }
  }
  return stated;
}

/// Goes by the real sizes where there are any, so that resizing a pool moves no job.
void place_untyped_jobs(std::span<const runtime::Attempt> attempts, routing::Routing& plan,
                        std::vector<std::string>& notes) {
  const bool has_real_pools = !plan.real_pools.empty();
  plan.untyped_hardware =
      std::ranges::max(has_real_pools ? plan.real_pools : plan.pools, {}, &PoolSize::gpus).hardware;
  if (const auto untyped = std::ranges::count_if(attempts, [](const runtime::Attempt& attempt) {
        return attempt.descriptors.hardware.empty();
      })) {
    notes.push_back(
        fmt::format("jobs that name no hardware are taken to have run on {}, the largest {}: {}",
                    quote(plan.untyped_hardware), has_real_pools ? "real pool" : "pool", untyped));
  }
}

void check_prices(const routing::Routing& plan, const HardwareCatalog& catalog, Time time,
                  std::vector<std::string>& notes) {
  for (const PoolSize& pool : plan.pools) {
    if (catalog.price_at(pool.hardware, plan.cluster, time)) {
      continue;
    }
    const std::string lack = fmt::format("{} has no cost_per_gpu_hour", quote(pool.hardware));
    if (plan.route == routing::Route::kCheapest) {
      throw http::Problem(http::kBadRequest, lack, std::string{kReplayedRoute.name});
    }
    notes.push_back(lack + (plan.route == routing::Route::kAsked
                                ? ""
                                : ", so jobs that could run there are routed by speed"));
  }
}

void describe_spread(json::Object& out, std::string_view key, const std::vector<double>& seconds) {
  out.object(key, [&](json::Object& spread) {
    spread.field("mean", mean_or_null(seconds));
    spread.field("p50", percentile(seconds, 0.5));
    spread.field("p90", percentile(seconds, 0.9));
  });
}

void describe_pool_outcome(json::Object& out, const routing::PoolOutcome& pool) {
  out.field("hardware", pool.size.hardware);
  out.field("gpus", pool.size.gpus);
  out.field("jobs", pool.jobs);
  out.field("gpu_hours", pool.gpu_hours);
  out.field("cost", pool.cost);
  describe_spread(out, "wait_s", pool.waits_s);
}

std::string spread_line(const Json& document, const std::string& key) {
  return fmt::format("mean {}, P50 {}, P90 {}", duration_at(document, key + "/mean"),
                     duration_at(document, key + "/p50"), duration_at(document, key + "/p90"));
}

std::vector<std::string> pool_outcome_row(const Json& pool) {
  return {text(pool.at("hardware")),       number_at(pool, "/gpus"),
          number_at(pool, "/jobs"),        number_at(pool, "/gpu_hours"),
          number_at(pool, "/cost"),        duration_at(pool, "/wait_s/p50"),
          duration_at(pool, "/wait_s/p90")};
}

}  // namespace

bool is_routed(const http::Parameters& given) {
  return kReplayedRoute(given) || kReplayedPools(given);
}

routing::Routing read_routing(const Asking& asking, const std::string& cluster,
                              TimeRange submissions, std::span<const runtime::Attempt> attempts,
                              std::vector<std::string>& notes) {
  const HardwareCatalog& catalog = asking.snapshot.site->hardware;
  routing::Routing plan{
      .cluster = cluster,
      .pools = installed_pools(asking.snapshot, cluster),
      .route = kReplayedRoute(asking.parameters).value_or(routing::Route::kAsked),
      .max_extra_wait_s = *kReplayedExtraWait(asking.parameters),
      .measured = newest_samples(asking.snapshot, std::numeric_limits<std::size_t>::max())};
  prediction::HardwareNames seen;
  for (const throughput::Sample& sample : plan.measured) {
    prediction::remember_name(sample.descriptors.hardware, seen);
    if (sample.cluster != cluster || !submissions.contains(sample.submitted())) {
      plan.background.push_back(sample);
    }
  }
  const bool are_observed = plan.pools.empty();
  if (are_observed) {
    plan.pools = observed_pools(attempts);
  }
  plan.real_pools = plan.pools;
  const std::size_t stated = resize_pools(kReplayedPools(asking.parameters).value_or(""),
                                          {std::move(seen), catalog}, catalog, plan.pools);
  if (plan.pools.size() > kMaxReplayedPools) {
    refuse_pools(fmt::format("at most {} hardware types can be replayed", kMaxReplayedPools));
  }
  if (are_observed && stated < plan.pools.size()) {
    notes.emplace_back(
        "the nodes' types are not known, so a pool is taken as the most GPUs that its jobs held at "
        "once: give --pools");
  }
  std::erase_if(plan.pools, [](const PoolSize& pool) { return pool.gpus == 0; });
  if (plan.pools.empty()) {
    refuse_pools("no pool has GPUs of a known type; give them, such as h100=512,a100=256");
  }
  std::ranges::sort(plan.pools, {}, &PoolSize::hardware);
  place_untyped_jobs(attempts, plan, notes);
  check_prices(plan, catalog,
               std::ranges::min(attempts, {}, &runtime::Attempt::submitted).submitted, notes);
  return plan;
}

void keep_jobs_that_can_run(const routing::Routing& plan, const HardwareCatalog& catalog,
                            std::vector<share::TraceJob>& jobs, std::vector<std::string>& notes) {
  const routing::LeftOut left_out = routing::remove_jobs_without_pool(jobs, plan, catalog);
  if (!left_out.stranded.empty()) {
    const share::TraceJob& largest = *std::ranges::max_element(
        left_out.stranded, {}, [](const share::TraceJob& job) { return *job.descriptors.gpus; });
    const std::string& hardware = largest.descriptors.hardware;
    refuse_pools(fmt::format(
        "these sizes leave no pool for {} of the jobs: {} needs {} GPUs of {}, and was measured on "
        "no other type that has as many",
        left_out.stranded.size(), quote(largest.name), *largest.descriptors.gpus,
        quote(hardware.empty() ? plan.untyped_hardware : hardware)));
  }
  if (jobs.empty()) {
    refuse_pools("every job is larger than the pool of its hardware");
  }
  if (left_out.jobs > 0) {
    notes.push_back(
        fmt::format("jobs larger than any pool that they can use are left out: {}", left_out.jobs));
  }
}

void describe_routed_outcome(json::Object& out, const routing::RoutedOutcome& outcome) {
  std::optional<double> cost = 0;
  std::vector<double> waits_s;
  for (const routing::PoolOutcome& pool : outcome.pools) {
    cost = cost && pool.cost ? std::optional{*cost + *pool.cost} : std::nullopt;
    waits_s.insert(waits_s.end(), pool.waits_s.begin(), pool.waits_s.end());
  }
  out.field("route", outcome.route);
  out.field("movable_jobs", outcome.movable_jobs, "Measured on the hardware of another pool too");
  out.field("moved_jobs", outcome.moved_jobs);
  out.field("cost", cost, "Of the GPU-hours that jobs held");
  describe_spread(out, "completion_s", outcome.completions_s);
  describe_spread(out, "wait_s", waits_s);
  out.field("pools", outcome.pools, describe_pool_outcome);
}

std::string routed_tables(const Json& document) {
  if (!document.contains("route")) {
    return "";
  }
  Table summary{"ll", {}};
  summary.add({"cost", number_at(document, "/cost")});
  summary.add({"submission to finish", spread_line(document, "/completion_s")});
  summary.add({"wait", spread_line(document, "/wait_s")});
  summary.add({"jobs moved", fmt::format("{} of the {} that were measured on another type",
                                         number_at(document, "/moved_jobs"),
                                         number_at(document, "/movable_jobs"))});
  return join_sections(
      {fmt::format("Route: {}\n{}", text(document.at("route")), summary.to_string()),
       titled_table(
           "Pools",
           {"lrrrrrr", {"hardware", "GPUs", "jobs", "GPU-hours", "cost", "wait P50", "P90"}},
           document.at("pools"), pool_outcome_row)},
      "");
}

}  // namespace fleetpulse::answers
