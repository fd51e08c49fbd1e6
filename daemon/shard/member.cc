#include "daemon/shard/member.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "base/http/url.h"
#include "base/log.h"
#include "base/threads/pause.h"
#include "connectors/kafka/groups.h"
#include "daemon/service/worker_pool.h"
#include "daemon/shard/federation.h"
#include "daemon/shard/lease_server.h"
#include "daemon/shard/owned_shards.h"
#include "daemon/shard/repartitioner.h"
#include "daemon/shard/shared_copy.h"
#include "state/store/format_version.h"

namespace fleetpulse::shard {
namespace {

using service::Publication;

constexpr Duration kGroupPollWait{200};
constexpr Duration kBacklogCheckInterval{10'000};

std::string advertised_url(const service::EngineContext& context) {
  const std::string& configured = context.config.sharding.advertised_url;
  if (!configured.empty()) {
    try {
      return http::BaseUrl::parse(configured).to_string();
    } catch (const std::invalid_argument& error) {
      throw ConfigError(fmt::format("sharding.advertised_url: {}", error.what()));
    }
  }
  if (const std::string host = http::BaseUrl::parse(context.url).address.host;
      host == "0.0.0.0" || host == "::") {
    throw ConfigError(
        "a member that listens on every address needs sharding.advertised_url, at which the others "
        "reach it");
  }
  return context.url;
}

/// Locks the data folder against other processes, as a single instance's store does.
state::Store lock_folder(const std::filesystem::path& data_dir) {
  if (state::has_store(data_dir)) {
    throw ConfigError(
        fmt::format("{} holds a single instance's store. Move its history to Kafka with "
                    "`fleetpulse shard`, and give each member a new folder",
                    data_dir.string()));
  }
  return {data_dir / "lock", state::Store::Access::kCreate};
}

std::set<ShardId> shards_of(const std::set<std::int32_t>& partitions) {
  return {partitions.begin(), partitions.end()};
}

void add_shard(const Publication& shard, Publication& member) {
  kafka::ConsumerStatus& sum = *member.kafka;
  const kafka::ConsumerStatus& own = *shard.kafka;
  sum.connected = sum.connected && own.connected;
  sum.caught_up = sum.caught_up && own.caught_up;
  sum.problem = sum.problem.empty() ? own.problem : sum.problem;
  sum.messages_lost += own.messages_lost;
  sum.partitions_rewound += own.partitions_rewound;
  for (const auto& [topic, lag] : own.lag_messages) {
    sum.lag_messages[topic] += lag;
  }
  member.store_trouble = std::max(member.store_trouble, shard.store_trouble);
  if (shard.last_commit) {
    member.last_commit = std::min(member.last_commit.value_or(kDistantFuture), *shard.last_commit);
  }
}

bool is_group_behind(const Layout& layout) {
  try {
    return kafka::group_backlog(layout.kafka(), layout.sources_group(), log) >
           kafka::kCaughtUpLagMessages;
  } catch (const std::exception& error) {
    log(LogLevel::kDebug, error.what());
    return true;
  }
}

class Member : public service::Engine {
 public:
  explicit Member(service::EngineContext context)
      : context_(std::move(context)),
        layout_(context_.config),
        url_(advertised_url(context_)),
        lock_(lock_folder(context_.config.data_dir)),
        site_(std::make_shared<const Site>(context_.config.site)) {
    publish_problem("connecting to Kafka");
    context_.training_rows.set(
        std::make_shared<const Publication>(context_.latest.get()->snapshot));
    if (context_.config.retention) {
      backlog_watcher_ = std::jthread(std::bind_front(&Member::watch_backlog, this));
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  /// Only the rejections of a body come here. Its events have gone to the source topics.
  void submit(service::Submission submission) override {
    const auto repartitioner = repartitioner_.get();
    const auto done = [done = std::move(submission.done)](bool is_durable) {
      done({.failure = is_durable
                           ? std::nullopt
                           : std::optional<std::string>{"Kafka did not take the rejections"}});
    };
    if (!repartitioner) {
      done(false);
      return;
    }
    std::vector<state::RejectedInput> inputs;
    inputs.reserve(submission.rejections.size());
    for (Rejection& rejection : submission.rejections) {
      inputs.push_back(
          {{.source = submission.source}, submission.options.arrival, std::move(rejection)});
    }
    repartitioner->send_rejections(std::move(inputs), done);
  }

  http::Response answer(const http::Call& call, const Asker& ask) override {
    return federation().answer(call, ask);
  }

  /// A configured cluster has series before it has events, which only its owner may export.
  std::shared_ptr<const state::Snapshot> exported() const override {
    const std::shared_ptr<const Snapshots> served = served_.get();
    auto snapshot = std::make_shared<state::Snapshot>(*context_.latest.get()->snapshot);
    auto site = std::make_shared<Site>(*snapshot->site);
    std::erase_if(site->clusters, [&](const auto& cluster) {
      return !served->contains(layout_.shard_of(cluster.first));
    });
    snapshot->site = std::move(site);
    return snapshot;
  }

  void add_routes(http::Router& router) override {
    lease_server_.add_routes(router);
    const auto describe = [this](const http::Call& /*call*/, const http::Responder& respond) {
      service::answer_on(
          describer_, [this] { return http::Response{.body = federation().describe()}; }, respond);
    };
    router.add({.path = "/v1/shards", .summary = "Say who owns each shard"}, describe);
  }

  void change_site(Site site) override { site_.set(std::make_shared<const Site>(std::move(site))); }

  bool stop() override {
    thread_ = {};
    return !has_failed_;
  }

 private:
  Federation federation() {
    return {context_.config, layout_,       fleet_memo_, site_.get(), url_,
            *served_.get(),  *owners_.get()};
  }

  /// Retention waits until all members together have caught up with the source topics. Only Kafka
  /// knows that, since each member reads only a part of them.
  void watch_backlog(const std::stop_token& stop) {
    for (; !stop.stop_requested(); pause(stop, kBacklogCheckInterval)) {
      has_backlog_ = is_group_behind(layout_);
    }
  }

  void run(const std::stop_token& stop) {
    for (std::string last_problem; !stop.stop_requested();) {
      try {
        kafka::ensure_topics(layout_.kafka(), layout_.topics(), log);
        serve(stop);
      } catch (const kafka::UnusableTopic& error) {
        log(LogLevel::kError, error.what());
        has_failed_ = true;
        context_.on_failure();
        return;
      } catch (const std::exception& error) {
        if (std::exchange(last_problem, error.what()) != error.what()) {
          log(LogLevel::kWarning, error.what());
        }
        publish_problem(error.what());
        pause(stop);
      }
      repartitioner_.set(nullptr);
    }
  }

  void serve(const std::stop_token& stop) {
    const SharedCopy shared(context_, layout_);
    const auto repartitioner = std::make_shared<Repartitioner>(
        context_.config, layout_, context_.latest, context_.training_rows);
    repartitioner_.set(repartitioner);
    std::shared_ptr<const Site> site = site_.get();
    OwnedShards owned([&](ShardId id) { return open_shard(id, *site, *repartitioner); }, url_);
    const auto release = [&](const auto& partitions) { owned.release(shards_of(partitions)); };
    kafka::GroupOwnership group(layout_.kafka(), layout_.owners_group(),
                                layout_.events(kFirstShard).topic, release, log);

    while (!stop.stop_requested()) {
      group.poll(kGroupPollWait);
      if (std::exchange(site, site_.get()) != site) {
        owned.change_site(*site);
      }
      owners_.set(shared.owners());
      owned.follow(shards_of(group.partitions()),
                   shared.has_caught_up() ? owners_.get().get() : nullptr);
      lease_server_.expire();
      Repartitioner::Status forwarding = repartitioner->status();
      if (!group.is_member()) {
        forwarding.problem = "joining the Kafka group " + layout_.owners_group();
      } else if (!shared.has_caught_up()) {
        forwarding.problem = "reading the Kafka topic " + layout_.shared().topic;
      } else if (forwarding.problem.empty()) {
        forwarding.problem = owned.problem();
      }
      forwarding.messages_lost += shared.messages_lost();
      publish(owned.publications(), site, std::move(forwarding));
    }
  }

  std::unique_ptr<Shard> open_shard(ShardId id, const Site& site, Repartitioner& repartitioner) {
    Config config = context_.config;
    config.site = site;
    // Finished attempts come back through the shared topic, as they do to every member.
    return std::make_unique<Shard>(
        id, std::move(config),
        Shard::Context{layout_,
                       url_,
                       {.running = context_.observer.running},
                       [&repartitioner](state::RejectedInput input) {
                         repartitioner.send_rejections({std::move(input)});
                       },
                       [this] { return has_backlog_.load(); }});
  }

  void publish_problem(std::string problem) {
    publish({}, site_.get(), {.problem = std::move(problem)});
  }

  /// Publishes this member's own shards, merged.
  void publish(const std::map<ShardId, std::shared_ptr<const Publication>>& shards,
               const std::shared_ptr<const Site>& site, Repartitioner::Status forwarding) {
    std::int64_t source_lag = 0;
    for (const auto& [topic, lag] : forwarding.lag_messages) {
      source_lag += lag;
    }
    Publication own{
        .kafka = kafka::ConsumerStatus{.connected = forwarding.problem.empty(),
                                       .problem = std::move(forwarding.problem),
                                       .lag_messages = std::move(forwarding.lag_messages),
                                       .caught_up = source_lag <= kafka::kCaughtUpLagMessages,
                                       .messages_lost = forwarding.messages_lost}};
    Snapshots served;
    for (const auto& [id, shard] : shards) {
      if (shard) {
        served.emplace(id, shard->snapshot);
        add_shard(*shard, own);
      } else if (own.kafka->problem.empty()) {
        own.kafka->problem = fmt::format("taking over shard {}", id);
      }
    }
    own.kafka->caught_up = own.kafka->caught_up && own.kafka->problem.empty();

    state::Snapshot merged = merge(served, layout_, site, context_.config.clock, own_memo_);
    merged.counters.skipped = forwarding.counters.skipped;
    merged.counters.warnings = forwarding.counters.warnings;
    own.snapshot = std::make_shared<const state::Snapshot>(std::move(merged));
    served_.set(std::make_shared<const Snapshots>(std::move(served)));
    context_.latest.set(std::make_shared<const Publication>(std::move(own)));
  }

  const service::EngineContext context_;
  const Layout layout_;
  const std::string url_;
  const state::Store lock_;

  Current<const Site> site_;
  Current<const Snapshots> served_{std::make_shared<const Snapshots>()};
  Current<const SharedCopy::Owners> owners_{std::make_shared<const SharedCopy::Owners>()};
  Current<Repartitioner> repartitioner_;
  KeptMemo own_memo_;
  KeptMemo fleet_memo_;
  std::atomic<bool> has_failed_ = false;

  std::atomic<bool> has_backlog_ = context_.config.retention.has_value();
  std::jthread backlog_watcher_;  // Runs only under retention.
  LeaseServer lease_server_{[this] { return *served_.get(); }};
  service::WorkerPool describer_{1, 16};
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<service::Engine> make_member(const service::EngineContext& context) {
  return std::make_unique<Member>(context);
}

}  // namespace fleetpulse::shard
