#include "daemon/shard/shard.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/log.h"
#include "daemon/shard/follower.h"

namespace fleetpulse::shard {
namespace {

/// The configuration of a single instance that reads this shard's events alone.
Config config_of_shard(Config config, const Layout& layout, ShardId id) {
  config.data_dir = config.data_dir / "shards" / std::to_string(id);
  kafka::Settings& kafka = config.kafka;
  kafka = {.brokers = kafka.brokers, .properties = layout.kafka().properties, .only_partition = id};
  kafka.jobs_topic = kafka.faults_topic = kafka.power_topic = layout.events(id).topic;
  kafka.properties["group.id"] = layout.lag_monitors_group();
  kafka.properties.try_emplace("queued.max.messages.kbytes", "65536");
  return config;
}

}  // namespace

Shard::Shard(ShardId id, Config config, Context context)
    : id_(id),
      config_(config_of_shard(std::move(config), context.layout, id)),
      context_(std::move(context)),
      // The repartitioner has already shortened node names and chosen clusters. A shard knows only
      // some of the clusters, so it must not choose again.
      options_(source_options({.full_node_names = true},
                              {{"format", "json"}, {"cluster", std::string{kDefaultCluster}}})),
      opener_([this](const std::stop_token& stop) {
        try {
          open(stop);
        } catch (const std::exception& error) {
          why_not_opened_ = fmt::format("cannot take over shard {}: {}", id_, error.what());
          log(stop.stop_requested() ? LogLevel::kDebug : LogLevel::kError, why_not_opened_);
          has_failed_ = true;
        }
      }) {}

Shard::~Shard() {
  opener_.request_stop();
  opener_.join();
  const Lock lock(mutex_);
  writer_.reset();
}

std::shared_ptr<const service::Publication> Shard::latest() const {
  return has_failed_ ? nullptr : latest_.get();
}

void Shard::change_site(const Site& site) {
  const Lock lock(mutex_);
  if (writer_) {
    writer_->change_site(site);
  } else {
    next_site_ = site;
  }
}

void Shard::open(const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  // Fence the previous owner first, so that nothing is appended after the end that the restore
  // reaches.
  changelog_.emplace(context_.layout, id_, stop);
  store_ = changelog_->restore(config_.data_dir);
  if (kMoveUnderWay.get(store_->view(), state::kNoCluster)) {
    throw state::StoreError(
        "`fleetpulse shard` did not finish; delete the internal topics, and run it again");
  }
  changelog_->announce(context_.url);
  store_->before_commit([this] {
    const auto uncommitted = std::bind_front(&state::Store::visit_uncommitted, store_.get());
    note_followed(*store_, changelog_->append(uncommitted));
  });

  auto writer = std::make_unique<service::Writer>(
      config_, *store_, context_.observer, latest_, [this] { has_failed_ = true; },
      service::Upstream{std::bind_front(&Shard::read, this), context_.sources_have_backlog,
                        /*can_restore_store=*/true});
  const Lock lock(mutex_);
  writer_ = std::move(writer);
  if (next_site_) {
    writer_->change_site(*std::move(next_site_));
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  log(LogLevel::kInfo, fmt::format("took over shard {} in {:.1f} s", id_, took.count()));
}

std::optional<Time> Shard::read(const kafka::Record& record, ingest::Ingester& ingester) {
  if (record.key == kRejectionKey) {
    ingester.keep_rejection(state::decode<state::RejectedInput>(record.payload));
    return std::nullopt;
  }
  options_.arrival = service::arrival_of(record);
  const state::Origin origin = service::origin_of(record);
  const auto send_rejection = [&](const Rejection& rejection) {
    if (id_ != kFirstShard) {
      context_.send_rejection({origin, options_.arrival, rejection});
    }
  };
  return ingester.ingest(record.payload, options_, origin, send_rejection).newest_event;
}

}  // namespace fleetpulse::shard
