#include "cli/collectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "answers/cost/questions.h"
#include "answers/parameters.h"
#include "cli/console.h"
#include "connectors/collectors/endpoint.h"
#include "daemon/collect/runner.h"
#include "daemon/config/collect.h"
#include "daemon/service/process.h"

namespace fleetpulse::cli {
namespace {

using collectors::Settings;

bool is_named_by_flag(const Settings& collector, const Arguments& arguments) {
  if (collector.type == CollectorType::kPrometheus) {
    return std::ranges::count(arguments.prometheus_urls, collector.url) > 0;
  }
  return collector.type == CollectorType::kSlurm ? arguments.slurm : arguments.kubernetes;
}

/// What `--cluster` calls the collector's cluster. A question's also chooses among clusters, so it
/// renames neither a table that has a `cluster`, nor several of one type, which it would merge.
std::optional<std::string> cluster_by_flag(const Arguments& arguments, const Settings& collector,
                                           std::span<Settings* const> picked) {
  if (std::optional named = http::Parameters(arguments.source).text("cluster")) {
    return named;
  }
  const bool keeps_its_name =
      std::ranges::any_of(collector.source,
                          [](const auto& each) { return each.first == "cluster"; }) ||
      std::ranges::count(picked, collector.type, &Settings::type) > 1;
  return keeps_its_name ? std::nullopt : http::Parameters(arguments.parameters).text("cluster");
}

void apply_settings(Arguments& arguments, std::span<Settings* const> picked) {
  formats::SettingList given = settings_of(arguments);
  for (const auto& [key, value] : given) {
    // One source's secret must not be sent to another.
    if (picked.size() > 1 && (key == "url" || key == "user" || key.ends_with("_file"))) {
      throw UsageError(fmt::format(
          "--set: {} is for one collector, but the flags pick several; use [[collect]] tables",
          key));
    }
    if (key == "url" && !arguments.prometheus_urls.empty()) {
      throw UsageError("--set: --prometheus gives the url");
    }
  }
  std::set<std::string> fetching_keys;
  for (Settings* const collector : picked) {
    fetching_keys.merge(config::set_fetching_keys(given, *collector));
  }
  std::erase_if(arguments.settings, [&](const std::string& pair) {
    return fetching_keys.contains(pair.substr(0, pair.find('=')));
  });
  given = settings_of(arguments);
  for (Settings* const collector : picked) {
    collector->source.insert(collector->source.end(), given.begin(), given.end());
    if (const std::optional cluster = cluster_by_flag(arguments, *collector, picked)) {
      collector->source.emplace_back("cluster", *cluster);
    }
    try {
      formats::configure({}, collector->source);
    } catch (const formats::SettingError& error) {
      const std::vector<std::string_view> known(fetching_keys.begin(), fetching_keys.end());
      const std::string hint = error.complaint().starts_with("is not a known key")
                                   ? http::suggestion(error.key(), known)
                                   : "";
      throw UsageError(hint.empty() ? error.what()
                                    : fmt::format("{} is not a known key{}", error.key(), hint));
    }
  }
}

void add_unless_present(CollectorType type, const std::string& url, std::vector<Settings>& all) {
  const bool is_present = std::ranges::any_of(all, [&](const Settings& each) {
    return each.type == type && (url.empty() || each.url == url);
  });
  if (is_present) {
    return;
  }
  Settings added = config::default_collector(type);
  added.url = url;
  for (int number = 2; std::ranges::count(all, added.name, &Settings::name) > 0; ++number) {
    added.name = fmt::format("{}-{}", name_of(type), number);
  }
  all.push_back(std::move(added));
}

collect::Destination into_store(formats::DecodeOptions& options, ingest::Ingester& ingester,
                                answers::JobEndSample& ends, Tally& tally) {
  return [&](const collect::Batch& batch, const std::stop_token& /*stop*/) {
    const auto reject = [&](const Rejection& each) {
      tally.reject(batch.collector, each.line, each.cause);
    };
    std::ranges::for_each(batch.rejections, reject);
    for (const Event& event : batch.events) {
      ends.add(event);
    }
    options.arrival = service::wall_clock();
    std::istringstream body(batch.body());
    const ingest::Receipt receipt =
        ingester.ingest(body, options, {.source = batch.collector}, reject);
    tally.accept(receipt.accepted);
    return receipt.rejected;
  };
}

TimeRange range_to_collect(const Arguments& arguments, const Config& config, Duration backfill) {
  const http::Parameters given(arguments.parameters);
  const std::optional month = answers::month_of(given, config.site.time_zone);
  const auto [from, to] = month ? answers::Bounds{month->range.from, month->range.to}
                                : answers::bounds(given, config.site.time_zone);
  const Time now = service::wall_clock();
  const Time until = std::min(to.value_or(now), now);
  return {std::min(from.value_or(until - backfill), until), until};
}

}  // namespace

bool names_collectors(const Arguments& arguments) {
  return arguments.slurm || arguments.kubernetes || !arguments.prometheus_urls.empty();
}

std::vector<Settings> with_flags(Arguments& arguments, std::vector<Settings> configured) {
  if (!names_collectors(arguments)) {
    return configured;
  }
  if (arguments.slurm) {
    add_unless_present(CollectorType::kSlurm, "", configured);
  }
  if (arguments.kubernetes) {
    add_unless_present(CollectorType::kKubernetes, "", configured);
  }
  for (const std::string& url : arguments.prometheus_urls) {
    if (!collectors::is_source_url(url)) {
      throw UsageError(fmt::format("--prometheus {}", collectors::kSourceUrlRule));
    }
    add_unless_present(CollectorType::kPrometheus, url, configured);
  }
  std::vector<Settings*> picked;
  for (Settings& collector : configured) {
    if (is_named_by_flag(collector, arguments)) {
      picked.push_back(&collector);
    }
  }
  apply_settings(arguments, picked);
  return configured;
}

answers::JobEndSample ingest_collected(const Arguments& arguments, const Config& config,
                                       const std::string& import_id, ingest::Ingester& ingester,
                                       Tally& tally) {
  formats::DecodeOptions options = source_options(config, {{"format", "json"}});
  options.import_id = import_id;
  options.revision = arguments.revision;
  answers::JobEndSample ends;
  bool has_read_any = !names_collectors(arguments) || !arguments.files.empty();
  std::string failure;
  for (const Settings& settings : config.collect) {
    if (!is_named_by_flag(settings, arguments)) {
      continue;
    }
    const TimeRange range = range_to_collect(arguments, config, settings.backfill);
    if (!failure.empty()) {
      tally.fail(std::exchange(failure, {}));
    }
    collect::Runner runner(config, settings, into_store(options, ingester, ends, tally));
    try {
      runner.read(range, [&] {
        const std::optional<double> ratio = runner.status().backfill_ratio;
        show_progress(ratio ? fmt::format("{}: {:.0f}%", settings.name, *ratio * 100) : "");
      });
      has_read_any = true;
    } catch (const std::exception& error) {
      failure = fmt::format("{}: {}", settings.name, error.what());
    }
  }
  if (!has_read_any) {
    throw std::runtime_error(failure);
  }
  if (!failure.empty()) {
    tally.fail(failure);
  }
  return ends;
}

}  // namespace fleetpulse::cli
