#include "daemon/service/daemon.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/formats/limits.h"
#include "daemon/query/forecast.h"
#include "daemon/query/samples.h"
#include "daemon/service/log.h"
#include "daemon/service/process.h"

namespace fleetpulse::service {
namespace {

constexpr Duration kStopGrace = std::chrono::seconds{3};

predict::SampleSource samples_in(const Latest& latest) {
  return [&latest](std::size_t max_rows) {
    return query::newest_samples(*latest.get()->snapshot, max_rows);
  };
}

predict::ForecastSource forecast_in(const Latest& latest) {
  return [&latest] { return query::goodput_forecast(*latest.get()->snapshot); };
}

pipeline::ThroughputObserver feeding(predict::Service& predictor) {
  return {.finished = std::bind_front(&predict::Service::observe, &predictor),
          .running = std::bind_front(&predict::Service::observe_running, &predictor)};
}

}  // namespace

http::Address listen_address(const Config& config) {
  try {
    return http::Address::parse(config.listen);
  } catch (const std::invalid_argument& error) {
    throw ConfigError(fmt::format("listen: {}", error.what()));
  }
}

Daemon::Daemon(Config config, std::function<void()> on_failure)
    : config_(std::move(config)),
      server_(listen_address(config_), {.body_bytes = formats::kMaxMessageBytes}),
      store_(config_.data_dir, state::Store::Access::kCreate),
      predictor_(config_.data_dir, config_.site, samples_in(latest_), forecast_in(latest_),
                 [this] { return latest_.get()->snapshot; }),
      writer_(config_, store_, feeding(predictor_), latest_, std::move(on_failure)),
      forwarder_(config_.kafka.brokers.empty() ? nullptr
                                               : std::make_unique<Forwarder>(config_, writer_)),
      api_(config_, latest_, predictor_, forwarder_ ? static_cast<Intake&>(*forwarder_) : writer_) {
  predictor_.start_background();
  server_.start(api_.router());
  log(LogLevel::kInfo, fmt::format("fleetpulse {} is listening on {} with its store in {}, {}",
                                   version(), url(), config_.data_dir.string(),
                                   forwarder_ ? "reading Kafka at " + config_.kafka.brokers
                                              : "taking events over HTTP alone"));
}

Daemon::~Daemon() {
  stop();
}

std::string Daemon::url() const {
  return "http://" + server_.address().to_string();
}

bool Daemon::stop() {
  server_.stop(kStopGrace);
  return writer_.stop();
}

}  // namespace fleetpulse::service
