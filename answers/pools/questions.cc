#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "answers/cells.h"
#include "answers/parameters.h"
#include "answers/pools/pools.h"
#include "answers/question.h"

namespace fleetpulse::answers {
namespace {

struct JobSize {
  double gpus = 0;
  std::int64_t can_start = 0;
  std::optional<runtime::Quantiles> wait_s;
};

struct PoolView {
  pools::Pool pool;
  std::optional<Duration> longest_wait;
  std::vector<JobSize> sizes;
};

struct PoolsAnswer {
  std::optional<Time> as_of;
  std::vector<PoolView> pools;
  std::vector<std::string> notes;
};

PoolView view_of_pool(pools::Pool pool, Time now) {
  std::set<double> sizes{pool.free.node_gpus, pool.free.slice_gpus};
  sizes.erase(0);
  for (std::int64_t gpus = 1; static_cast<double>(gpus) <= std::min(pool.gpus, 1e9); gpus *= 2) {
    sizes.insert(static_cast<double>(gpus));
  }
  PoolView view;
  for (const double gpus : sizes) {
    view.sizes.push_back({gpus, pool.free.jobs_that_fit(gpus), pool.wait_s({.gpus = gpus}, now)});
  }
  if (pool.waiting_since) {
    view.longest_wait = now - *pool.waiting_since;
  }
  view.pool = std::move(pool);
  return view;
}

PoolsAnswer answer_pools(const Asking& asking) {
  const state::Snapshot& snapshot = asking.snapshot;
  const std::optional<std::string> given = kOnlyCluster(asking.parameters);
  const std::optional<std::string> only =
      given && snapshot.site->clusters.contains(*given) ? given : known_cluster(asking);
  PoolsAnswer answer{.as_of = as_of(snapshot)};
  const std::vector<pools::Pool> all =
      pools_of(snapshot, only ? pools::Fleet::Names{*only} : cluster_names(snapshot));
  std::set<std::string_view> with_pools;
  for (const pools::Pool& pool : all) {
    answer.pools.push_back(view_of_pool(pool, snapshot.now));
    with_pools.insert(pool.cluster);
  }
  std::vector<std::string> of_unknown_size;
  for (const std::string& cluster : clusters_of(snapshot, {.cluster = only})) {
    if (!with_pools.contains(cluster)) {
      of_unknown_size.push_back(cluster);
    }
  }
  if (!of_unknown_size.empty()) {
    answer.notes.push_back(
        fmt::format("in {}, the size is unknown: configure gpus, or send the nodes' states",
                    clusters_named(of_unknown_size)));
  }
  return answer;
}

void describe_wait(json::Object& out, const runtime::Quantiles& seconds) {
  out.field("p10", seconds.p10);
  out.field("p50", seconds.p50);
  out.field("p90", seconds.p90);
}

void describe_job_size(json::Object& out, const JobSize& size) {
  out.name("PoolJobSize");
  out.field("gpus", size.gpus);
  out.field("can_start", size.can_start, "How many such jobs the free GPUs could hold at once");
  out.field("wait_s", size.wait_s, describe_wait, "Of one that is submitted now");
}

void describe_pool_view(json::Object& out, const PoolView& view) {
  const pools::Pool& pool = view.pool;
  out.name("PoolStatus");
  out.field("cluster", pool.cluster);
  out.field("hardware", json::or_null(pool.hardware), "Null if it is not known, or mixed");
  out.field("installed_gpus", pool.installed_gpus);
  out.field("gpus", pool.gpus, "In service");
  out.field("free_gpus", pool.free.total);
  out.field("waiting_jobs", pool.waiting_jobs, "Without those that the scheduler blocks");
  out.field("waiting_gpus", pool.waiting_gpus);
  out.field("scattered_gpus", pool.scattered_gpus, "Free, but of no use to any waiting job");
  out.field("longest_wait_s", view.longest_wait, "So far, of the jobs that wait now");
  out.field("headroom_watts", pool.headroom_watts, "What its boards can still supply");
  out.field("sizes", view.sizes, describe_job_size, "Powers of two, a node and a slice");
}

void describe_pools(json::Object& out, const PoolsAnswer& answer) {
  out.name("Pools");
  describe_as_of(out, answer.as_of);
  out.field("pools", answer.pools, describe_pool_view);
  out.field("notes", answer.notes, "Sentences for people");
}

std::vector<std::string> pool_row(const Json& pool) {
  return {text(pool.at("cluster")),
          text(pool.at("hardware")),
          number_at(pool, "/gpus"),
          number_at(pool, "/free_gpus"),
          number_at(pool, "/scattered_gpus"),
          number_at(pool, "/waiting_gpus"),
          number_at(pool, "/waiting_jobs"),
          duration_at(pool, "/longest_wait_s"),
          watts(figure(pool, "/headroom_watts"))};
}

std::vector<std::string> job_size_row(const Json& size) {
  const auto wait = [&](const std::string& quantile) {
    return size.at("wait_s").is_null() ? std::string{kUnknown}
                                       : duration_at(size, "/wait_s/" + quantile);
  };
  return {number_at(size, "/gpus"), number_at(size, "/can_start"), wait("p50"), wait("p90")};
}

std::string pools_page(const Json& document) {
  const Json& all = document.at("pools");
  const Table summary{"llrrrrrrr",
                      {"cluster", "hardware", "GPUs", "free", "scattered", "waited for", "jobs",
                       "longest wait", "power headroom"}};
  std::vector sections{all.empty() ? "No pool is known.\n"
                                   : titled_table("Pools", summary, all, pool_row)};
  for (const Json& pool : all) {
    const Json& hardware = pool.at("hardware");
    sections.push_back(titled_table("A new job in " + text(pool.at("cluster")) +
                                        (hardware.is_null() ? "" : " on " + text(hardware)),
                                    {"rrrr", {"GPUs", "room for", "wait", "P90"}}, pool.at("sizes"),
                                    job_size_row));
  }
  sections.push_back(note_lines(document.at("notes")));
  return join_sections(sections, "");
}

}  // namespace

std::vector<Question> about_pools() {
  return {{.name = "get_pools",
           .path = "/v1/pools",
           .command = "pools",
           .summary = "Show each pool's free GPUs, waits and power headroom",
           .parameters = {kOnlyCluster},
           .answer = {answer_pools, describe_pools},
           .tables = [](std::string_view text) { return read_document(text, pools_page); }}};
}

}  // namespace fleetpulse::answers
