#include "cli/collectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>
#include <utility>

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
  const auto [from, to] =
      answers::bounds(http::Parameters(arguments.parameters), config.site.time_zone);
  const Time now = service::wall_clock();
  const Time until = std::min(to.value_or(now), now);
  return {std::min(from.value_or(until - backfill), until), until};
}

}  // namespace

bool names_collectors(const Arguments& arguments) {
  return arguments.slurm || arguments.kubernetes || !arguments.prometheus_urls.empty();
}

std::vector<Settings> with_flags(const Arguments& arguments, std::vector<Settings> configured) {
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
  formats::SettingList given = settings_of(arguments);
  if (const auto cluster = http::Parameters(arguments.source).text("cluster")) {
    given.emplace_back("cluster", *cluster);
  }
  for (Settings& collector : configured) {
    if (is_named_by_flag(collector, arguments)) {
      collector.source.insert(collector.source.end(), given.begin(), given.end());
      try {
        formats::configure({}, collector.source);
      } catch (const formats::SettingError& error) {
        throw UsageError(error.what());
      }
    }
  }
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
