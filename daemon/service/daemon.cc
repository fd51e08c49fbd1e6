#include "daemon/service/daemon.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "answers/prediction/samples.h"
#include "base/log.h"
#include "base/threads/pause.h"
#include "daemon/collect/destinations.h"
#include "daemon/config/reload.h"
#include "daemon/config/secrets.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/process.h"
#include "events/limits.h"
#include "state/history/withdrawals.h"

namespace fleetpulse::service {
namespace {

constexpr Duration kStopGrace = std::chrono::seconds{3};

state::ThroughputObserver observer_for_predictor(predict::Service& predictor) {
  return {.finished = std::bind_front(&predict::Service::observe, &predictor),
          .running = std::bind_front(&predict::Service::observe_running, &predictor)};
}

Config with_usable_kafka(Config config) {
  if (!config.kafka.brokers.empty()) {
    config.kafka = usable_kafka_settings(config);
  }
  return config;
}

void log_security(const Security& security) {
  const http::AccessPolicy& policy = security.policy;
  log(LogLevel::kInfo, "access: " + policy.describe());
  if (security.tls) {
    const Time expiry = security.tls->expiry();
    const bool has_expired = expiry < wall_clock();
    log(has_expired ? LogLevel::kWarning : LogLevel::kInfo,
        fmt::format("the TLS certificate {} at {}", has_expired ? "expired" : "expires",
                    format_time(expiry)));
  } else if (!policy.is_on_loopback &&
             !(policy.read_tokens.empty() && policy.write_tokens.empty())) {
    log(LogLevel::kWarning, "tokens cross the network unencrypted; set tls_certificate_file");
  }
}

}  // namespace

http::Address listen_address(const Config& config) {
  try {
    return http::Address::parse(config.listen);
  } catch (const std::invalid_argument& error) {
    throw ConfigError(fmt::format("listen: {}", error.what()));
  }
}

Security check_security(const Config& config) {
  try {
    return load_security(config, http::is_loopback(http::resolve(listen_address(config)).host));
  } catch (const http::ListenError&) {
    return load_security(config, /*is_on_loopback=*/false);  // The name may be another machine's.
  }
}

Daemon::Daemon(Config config, std::function<void()> on_failure, MakeEngine make_engine)
    : config_(with_usable_kafka(std::move(config))),
      address_(http::resolve(listen_address(config_))),
      first_security_(load_security(config_, http::is_loopback(address_.host))),
      server_(address_, {.connections = config_.max_connections, .body_bytes = kMaxMessageBytes}),
      site_(std::make_shared<const Site>(config_.site)),
      predictor_(
          config_.data_dir, config_.site,
          [this](std::size_t max_rows) {
            return answers::newest_samples(*training_snapshot(), max_rows);
          },
          [this] { return training_snapshot(); },
          // Only a member with shards has training rows, and it sees only its own running jobs.
          [this] { return training_rows_.get() ? nullptr : latest_.get()->snapshot; }),
      engine_(make_engine({config_, url(), latest_, training_rows_,
                           observer_for_predictor(predictor_), std::move(on_failure)})),
      forwarder_(config_.kafka.brokers.empty()
                     ? nullptr
                     : std::make_unique<Forwarder>(config_.kafka, latest_, *engine_)),
      notices_(config_, url(), latest_, *engine_),
      routing_(config_.data_dir, predictor_, latest_),
      collectors_(config_, collect::into_daemon(config_, intake(), *engine_)),
      api_(in_force_, latest_, predictor_, *engine_, intake(), notices_, routing_, collectors_,
           config_.max_connections) {
  put_in_force(config_, std::move(first_security_), 0);
  send_running_jobs_to_predictor();
  predictor_.start_background([this] {
    const std::shared_ptr<const Publication> published = latest_.get();
    return published->kafka && published->kafka->is_far_behind();
  });
  history_follower_ = std::jthread(std::bind_front(&Daemon::follow_history, this));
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
  return http::BaseUrl{.address = server_.address(), .has_tls = config_.access.has_tls()}
      .to_string();
}

Intake& Daemon::intake() const {
  return forwarder_ ? static_cast<Intake&>(*forwarder_) : *engine_;
}

std::shared_ptr<const state::Snapshot> Daemon::training_snapshot() const {
  const std::shared_ptr<const Publication> rows = training_rows_.get();
  std::shared_ptr<const state::Snapshot> snapshot = (rows ? rows : latest_.get())->snapshot;
  // A reload starts training before the writer has published the new site. That training must use
  // the new hardware aliases.
  if (auto site = site_.get(); site->hardware.specs() != snapshot->site->hardware.specs()) {
    auto renamed = std::make_shared<state::Snapshot>(*snapshot);
    renamed->site = std::move(site);
    return renamed;
  }
  return snapshot;
}

/// Needed at the start and after a reload, since the pipeline reports a running job's throughput
/// only when it changes.
void Daemon::send_running_jobs_to_predictor() {
  predictor_.observe_running(answers::running_samples(*latest_.get()->snapshot));
}

/// Models, notices and advice are kept beside the store, so an undo or an erasure reaches them
/// from here.
void Daemon::follow_history(const std::stop_token& stop) {
  constexpr Duration kInterval{250};
  for (std::size_t masked = 0; !stop.stop_requested(); pause(stop, kInterval)) {
    try {
      const std::shared_ptr snapshot = training_snapshot();
      if (ErasedUsers users = state::erased_users(snapshot->store); users.size() > masked) {
        notices_.mask(users);
        routing_.mask(users);
        masked = users.size();
      }
      const Lock lock(replacing_models_);
      if (predictor_.forget_what_was_taken_back(snapshot->store)) {
        send_running_jobs_to_predictor();
      }
    } catch (const std::exception& error) {
      log(LogLevel::kError, fmt::format("cannot follow an undo or an erasure: {}", error.what()));
      pause(stop, kMinute);
    }
  }
}

void Daemon::reload(const std::function<Config()>& read) {
  try {
    apply(read());
  } catch (const std::exception& error) {
    InForce kept = *in_force_.get();
    kept.health.last_reload_succeeded = false;
    in_force_.set(std::make_shared<const InForce>(std::move(kept)));
    log(LogLevel::kError,
        fmt::format("the reload failed, and the old settings stay in force: {}", error.what()));
  }
}

void Daemon::apply(const Config& wanted) {
  Config compared = wanted;
  if (!wanted.kafka.brokers.empty()) {
    compared.kafka = with_secrets(wanted);
  }
  const std::vector<std::string_view> needing_restart = changes_needing_restart(config_, compared);

  Config next = in_force_.get()->config;
  const AccessSettings before = std::exchange(next.access, wanted.access);
  if (next.access.has_tls() != before.has_tls()) {
    next.access.tls_certificate_file = before.tls_certificate_file;
    next.access.tls_key_file = before.tls_key_file;
  }
  next.site = wanted.site;
  next.site.rules = config_.site.rules;
  next.site.time_zone = config_.site.time_zone;
  next.rack_files = wanted.rack_files;
  Security security = load_security(next, http::is_loopback(address_.host));

  // Every file has now been read and checked. A failure above leaves the old settings in force.
  site_.set(std::make_shared<const Site>(next.site));
  {
    const Lock lock(replacing_models_);
    predictor_.change_hardware(next.site.hardware);
  }
  send_running_jobs_to_predictor();
  engine_->change_site(next.site);
  configure_logging(wanted.log_format, wanted.log_level);
  put_in_force(std::move(next), std::move(security), needing_restart.size());
  if (!needing_restart.empty()) {
    log(LogLevel::kWarning,
        fmt::format("these changes need a restart: {}", fmt::join(needing_restart, ", ")));
  }
  log(LogLevel::kInfo, "reloaded the configuration");
}

void Daemon::put_in_force(Config config, Security security, std::size_t awaiting_restart) {
  log_security(security);
  metrics::SettingsHealth health{.loaded_at = wall_clock(),
                                 .changes_awaiting_restart = awaiting_restart};
  if (security.tls) {
    health.certificate_expiry = security.tls->expiry();
    server_.use_tls(*std::move(security.tls));
  }
  in_force_.set(std::make_shared<const InForce>(
      InForce{std::move(config), std::move(security.policy), health}));
}

bool Daemon::stop() {
  collectors_.stop();
  server_.stop(kStopGrace);
  history_follower_ = {};
  return engine_->stop();
}

}  // namespace fleetpulse::service
