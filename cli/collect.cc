#include <fmt/core.h>

#include <memory>
#include <optional>

#include "answers/input/acknowledgement.h"
#include "base/log.h"
#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/sources.h"
#include "daemon/collect/destinations.h"
#include "daemon/collect/service.h"
#include "daemon/metrics/collectors.h"
#include "daemon/metrics/scrape.h"
#include "daemon/service/daemon.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/process.h"

namespace fleetpulse::cli {
namespace {

collect::Destination into_remote_daemon(const std::string& url) {
  RemoteDaemon{url};  // A bad URL or token is a mistake of usage, which no retry mends.
  return [url](const collect::Batch& batch, const std::stop_token& stop) {
    RemoteDaemon daemon(url);
    daemon.abandon_on(stop);
    const answers::Acknowledgement acknowledgement =
        answers::parse_acknowledgement(daemon.ask({.method = "POST",
                                                   .target = "/v1/events",
                                                   .headers = {{"Content-Type", http::kJson}},
                                                   .body = batch.body()}));
    collect::log_rejections(batch.collector, batch.rejections);
    collect::log_rejections(batch.collector, acknowledgement.errors);
    return acknowledgement.rejected;
  };
}

/// Serves /healthz and the collectors' /metrics, to whom a daemon would.
void serve_metrics(http::Server& server, service::Security security,
                   const collect::Service& running) {
  if (security.tls) {
    server.use_tls(*std::move(security.tls));
  }
  http::Router router([policy = security.policy](const http::Request& head, http::Right needed) {
    return policy.refusal_of(head, needed);
  });
  router.add({.path = "/healthz", .needs = http::Right::kNone},
             [](const http::Call& /*call*/, const http::Responder& respond) {
               respond({.content_type = http::kPlainText, .body = "ok\n"});
             });
  router.add({.path = "/metrics"},
             [&running](const http::Call& /*call*/, const http::Responder& respond) {
               respond({.content_type = metrics::kContentType,
                        .body = metrics::scrape_collectors(running.statuses())});
             });
  server.start(std::move(router));
}

}  // namespace

ExitStatus run_collectors(const Arguments& arguments, const Config& config) {
  if (arguments.url.empty() ? config.kafka.brokers.empty() : !arguments.brokers.empty()) {
    throw UsageError("collect needs one of --brokers and --url");
  }
  if (config.collect.empty()) {
    throw UsageError("collect needs --slurm, --kubernetes, --prometheus or a [[collect]] table");
  }
  service::prepare_to_serve();
  configure_logging(config.log_format, config.log_level);
  std::optional<service::Security> security;
  if (!arguments.listen.empty()) {
    security = service::check_security(config);
  }
  const std::string& destination = arguments.url.empty() ? config.kafka.brokers : arguments.url;
  const std::unique_ptr<kafka::Producer> producer =
      arguments.url.empty() ? service::make_producer(service::usable_kafka_settings(config))
                            : nullptr;
  const collect::Service running(
      config,
      producer ? collect::into_kafka(*producer, config.site) : into_remote_daemon(destination),
      destination);

  std::optional<http::Server> server;
  if (security) {
    server.emplace(http::resolve(service::listen_address(config)));
    serve_metrics(*server, *std::move(security), running);
    const http::BaseUrl url{.address = server->address(), .has_tls = config.access.has_tls()};
    log(LogLevel::kInfo, fmt::format("listening on {} for scrapes", url.to_string()));
  }
  log(LogLevel::kInfo, fmt::format("fleetpulse {} is collecting for {}, with its cursors in {}",
                                   service::version(), destination, config.data_dir.string()));
  while (!service::wait_for_stop(kMinute)) {
  }
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
