#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "answers/goodput/descriptions.h"
#include "answers/prediction/samples.h"
#include "answers/tables.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/simulated_fleet.h"
#include "cli/sources.h"
#include "connectors/kafka/mock_cluster.h"
#include "daemon/service/daemon.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/process.h"
#include "simulator/inference.h"

namespace fleetpulse::cli {
namespace {

using service::wall_clock;

constexpr std::int64_t kGpus = 4096;
constexpr Duration kLiveTick = std::chrono::milliseconds{200};
/// Samples outnumber all other events, so only the end of the history has them.
constexpr Duration kSampledHistory = 2 * kHour;
constexpr Duration kDemoSampleInterval = 2 * kMinute;
/// Few enough to train on in about a second. The daemon goes on to train on all of them.
constexpr std::size_t kFirstModelRows = 300;

/// A daemon raises no notices of what its store already held, so this much history comes by Kafka.
constexpr Duration kNews = 25 * kMinute;
/// A swing takes two readings within a minute.
constexpr Duration kPowerInterval = std::chrono::seconds{30};
/// Short, since the demo trains on these samples before it starts.
constexpr Duration kInferenceHistory = 3 * kHour;

/// Has a node in 250 fail about ten times in `span`. Real lemons take months to show.
simulator::Options with_lemons(simulator::Options options, Duration span) {
  const double sound_failures = options.failures_per_1000_node_days / 1000 * to_hours(span) / 24;
  options.bad_node_share = 1. / 250;
  options.bad_node_factor = std::clamp(10 / sound_failures, options.bad_node_factor, 1000.);
  return options;
}

/// Runs the fleet up to `end`, with inference samples for the last hours before now.
void simulate_until(simulator::Simulator& fleet, Time end, const simulator::Sink& sink) {
  simulator::sample_inference({std::max(fleet.now(), wall_clock() - kInferenceHistory), end}, sink);
  fleet.run_until(end, sink);
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "fleetpulse-demo-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Takes from the user's configuration only the settings that cannot touch a real store or broker.
Config demo_config(const Config& given, const std::string& data_dir) {
  Config config{
      .data_dir = data_dir, .listen = given.listen, .access = given.access, .site = given.site};
  if (config.site.currency.empty()) {
    config.site.currency = "USD";
  }
  for (const simulator::Hardware& hardware : simulator::hardware()) {
    if (config.site.hardware.find(hardware.name) == nullptr) {
      config.site.hardware.add(std::string(hardware.name),
                               {.cost_per_gpu_hour = hardware.price_per_gpu_hour,
                                .memory_gb = hardware.memory_gb,
                                .tflops = hardware.tflops,
                                .bandwidth_gbs = hardware.bandwidth_gb_per_s,
                                .tdp_watts = hardware.watts});
    }
  }
  return config;
}

/// Writes the history straight to the store, since the in-process Kafka cannot hold days of events.
/// Returns false if it was interrupted.
bool store_history(simulator::Simulator& fleet, const Config& config, Duration left_out) {
  LocalStore local(config, state::Store::Access::kCreate);
  for (const Time end = wall_clock() - left_out; fleet.now() < end;) {
    if (service::wait_for_stop(Duration::zero())) {
      return false;
    }
    simulate_until(fleet, std::min(fleet.now() + kHour, end),
                   [&](Event&& event) { local.pipeline.add(std::move(event)); });
    if (local.pipeline.wants_commit()) {
      local.pipeline.commit();
    }
  }
  local.pipeline.commit();
  const auto predictor = predictor_on(local.pipeline.publish(), config, kFirstModelRows);
  predictor->train();
  predictor->train_inference();
  return true;
}

/// Falls back to any free port if the default address is taken. An address that the user gave must
/// work.
std::unique_ptr<service::Daemon> start_daemon(Config config, bool was_address_given) {
  try {
    return std::make_unique<service::Daemon>(config, service::request_stop);
  } catch (const http::ListenError&) {
    if (was_address_given) {
      throw;
    }
    config.listen = "127.0.0.1:0";
    return std::make_unique<service::Daemon>(config, service::request_stop);
  }
}

/// A recent run of the workload that has run most often.
std::optional<throughput::Sample> typical_run(const state::Snapshot& snapshot) {
  const std::vector<throughput::Sample> samples =
      answers::newest_samples(snapshot, kFirstModelRows);
  std::map<std::string, int> runs;
  for (const throughput::Sample& sample : samples) {
    runs[sample.descriptors.workload] += sample.descriptors.workload.empty() ? 0 : 1;
  }
  const auto typical = std::ranges::max_element(
      samples, {}, [&](const auto& sample) { return runs[sample.descriptors.workload]; });
  return typical == samples.end() ? std::nullopt : std::optional(*typical);
}

std::string prediction_request(const Descriptors& job) {
  std::string request = fmt::format(R"({{"workload":"{}","model":"{}","gpus":{})", job.workload,
                                    job.model, job.gpus.value_or(1));
  if (job.batch_size) {
    request += fmt::format(R"(,"batch_size":{})", *job.batch_size);
  }
  if (!job.unit.empty()) {
    request += fmt::format(R"(,"unit":"{}")", job.unit);
  }
  return request + '}';
}

std::string things_to_try(const std::string& url, const state::Snapshot& snapshot) {
  std::string lines = fmt::format(
      "The daemon is listening on {0} and reading live events from an in-process Kafka. Try:\n\n"
      "  {0}/ in a browser\n"
      "  {1} report --url {0} --by hardware\n"
      "  {1} activity --url {0}\n"
      "  curl {0}/metrics\n"
      "  curl {0}/v1/power\n"
      "  curl '{0}/v1/jobs?state=running&limit=5'\n",
      url, program_invocation_name);
  if (const std::optional<throughput::Sample> run = typical_run(snapshot)) {
    lines += fmt::format(
        "  curl {0}/v1/jobs/{1}/{2}\n"
        "  curl {0}/v1/predict -d '{3}'\n"
        "  echo '{3}' | {4} predict --url {0}\n",
        url, http::percent_encode(run->cluster), http::percent_encode(run->job),
        prediction_request(run->descriptors), program_invocation_name);
  }
  return lines;
}

void send_new_events(simulator::Simulator& fleet, kafka::Producer& producer) {
  simulate_until(fleet, wall_clock(), [&](const Event& event) {
    const kafka::Message message = service::to_message(event);
    producer.send(message.feed, message.key, message.payload);
  });
}

}  // namespace

ExitStatus demo(const Arguments& arguments, const Config& config) {
  const double duration_s = arguments.duration_s.value_or(0);
  if (const bool is_in_range = duration_s >= 0 && duration_s <= 1e9; !is_in_range) {
    throw UsageError("--duration must be from 0 to 1e9 seconds");
  }
  service::check_security(config);  // Fail before the slow simulation.
  const Duration span = simulated_span(arguments, 3);
  const simulator::Options options{.gpus = kGpus,
                                   .start = wall_clock() - span,
                                   .power_interval = kPowerInterval,
                                   .sample_interval = kDemoSampleInterval,
                                   .samples_from = wall_clock() - kSampledHistory};
  simulator::Simulator fleet = simulated_fleet(arguments, with_lemons(options, span));
  service::prepare_to_serve();
  const TemporaryFolder folder;
  Config simulated = demo_config(config, folder.path());
  if (simulated.site.budgets.empty()) {
    simulated.site.budgets = simulated_budgets(static_cast<double>(arguments.gpus.value_or(kGpus)));
  }
  add_simulated_racks(fleet, simulated.site);
  // The in-process Kafka holds only so many events, and a larger fleet makes them faster.
  const Duration news = kNews * kGpus / std::max(kGpus, arguments.gpus.value_or(kGpus));
  complain("Simulating a fleet's history, and training on it...");
  if (!store_history(fleet, simulated, std::min(news, span / 2))) {
    return ExitStatus::kDone;
  }

  const kafka::MockCluster kafka;
  simulated.kafka.brokers = kafka.address();
  const auto producer = service::make_producer(simulated.kafka);
  send_new_events(fleet, *producer);
  producer->flush(kMinute);
  const auto daemon = start_daemon(simulated, !arguments.listen.empty());
  while (daemon->latest()->why_not_ready()) {
    if (service::wait_for_stop(kLiveTick)) {
      return daemon->stop() ? ExitStatus::kDone : ExitStatus::kFailed;
    }
  }
  const auto snapshot = daemon->latest()->snapshot;
  print(fmt::format(
      "\n{}\n{}\nAll of this data is simulated, and its prices are made up. Ctrl-C "
      "stops the demo and deletes it.\n",
      answers::report_tables(json::to_line(answers::report(*snapshot, {.with_job_mix = true}),
                                           answers::describe_report)),
      things_to_try(daemon->url(), *snapshot)));
  flush_results();

  const Time until =
      arguments.duration_s ? wall_clock() + from_seconds(duration_s) : kDistantFuture;
  while (wall_clock() < until && !service::wait_for_stop(kLiveTick)) {
    send_new_events(fleet, *producer);
  }
  return daemon->stop() ? ExitStatus::kDone : ExitStatus::kFailed;
}

}  // namespace fleetpulse::cli
