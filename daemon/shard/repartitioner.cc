#include "daemon/shard/repartitioner.h"

#include <fmt/core.h>

#include <chrono>
#include <iterator>
#include <utility>

#include "answers/selection.h"
#include "base/log.h"
#include "base/text.h"
#include "base/threads/pause.h"
#include "connectors/formats/native/encoder.h"
#include "connectors/kafka/groups.h"
#include "connectors/kafka/log_writer.h"
#include "daemon/ingest/screening_sink.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/topic_reader.h"
#include "events/limits.h"
#include "models/goodput/listings.h"
#include "state/fold/cluster_chooser.h"
#include "state/fold/unassigned_events.h"
#include "state/tables/records.h"

namespace fleetpulse::shard {
namespace {

using Timer = std::chrono::steady_clock;

constexpr Duration kPollWait{100};
constexpr Duration kFlushInterval{250};
constexpr std::size_t kUsualRecordBytes = 128 << 10;
constexpr std::size_t kMaxWaitingRejections = 100'000;

/// Finds the cluster of an event that names none, from the rows that all shards share.
class ClusterAssigner {
 public:
  explicit ClusterAssigner(std::shared_ptr<const state::Snapshot> shared)
      : shared_(std::move(shared)),
        chooser_(shared_->store, answers::clusters_of(*shared_, {}), shared_->site->rules) {}

  /// Sets the event's cluster, if it named none and just one cluster knows its job or node.
  void assign(Event& event) {
    if (!state::lacks_cluster(event) || std::holds_alternative<JobList>(event.body) ||
        shared_->clusters.size() == shared_->clusters.count(kDefaultCluster)) {
      return;
    }
    // Nothing moves between shards, so an attempt that began in `default` must end there.
    const auto* const message = std::get_if<JobMessage>(&event.body);
    if (message != nullptr && goodput::is_scheduler_event(message->event.type) &&
        chooser_.had_job(kDefaultCluster, {&event, 1})) {
      return;
    }
    if (const std::vector clusters = chooser_.choose({&event, 1}); clusters.size() == 1) {
      event.cluster = clusters.front();
    }
  }

 private:
  std::shared_ptr<const state::Snapshot> shared_;
  state::ClusterChooser chooser_;
};

}  // namespace

/// Decodes source records, and packs each shard's events into large records of the events topic.
class Repartitioner::Relay {
 public:
  Relay(const Config& config, const Layout& layout, const std::stop_token& stop)
      : config_(config),
        layout_(layout),
        lines_(layout.shards()),
        writer_(layout.kafka(), /*transactional_id=*/"", stop, log) {}

  void take(const kafka::Record& record, const Site& site, ClusterAssigner& assigner,
            state::InputCounters& counters) {
    formats::DecodeOptions& options = options_of(record.topic);
    options.arrival = service::arrival_of(record);
    options.record = {record.key, record.timestamp};
    const auto reject = [&](const Rejection& rejection) {
      write({service::origin_of(record), options.arrival, rejection});
    };
    const auto accept = [&](Event& event, std::int64_t line) {
      assigner.assign(event);
      gather(event, line, reject);
    };
    ingest::ScreeningSink sink(site, accept, reject);
    decoder_.decode(record.payload, options, sink);

    state::count_notices(sink.notices(), counters);
  }

  void write(const state::RejectedInput& input) {
    writer_.write(layout_.events(kFirstShard), kRejectionKey, state::encode(input));
  }

  void write_gathered() {
    for (ShardId shard{0}; shard < layout_.shards(); ++shard) {
      write_lines(shard);
    }
  }

  void flush() { writer_.flush(); }

 private:
  formats::DecodeOptions& options_of(std::string_view topic) {
    const auto known = options_.find(topic);
    return known != options_.end()
               ? known->second
               : options_.emplace(topic, topic_options(config_, topic)).first->second;
  }

  void gather(const Event& event, std::int64_t line_number, const auto& reject) {
    line_.clear();
    formats::append_json(event, line_);
    if (line_.size() >= kMaxRecordBytes) {
      reject(Rejection{
          .reason = RejectReason::kTooLarge,
          .cause = fmt::format("an event is {} bytes as native JSON, and shards take up to {}",
                               line_.size(), kMaxRecordBytes),
          .line = line_number,
          .text = to_valid_utf8(line_, kMaxRejectedTextBytes)});
      return;
    }
    if (!std::holds_alternative<HistoryChange>(event.body)) {
      add_line(layout_.shard_of(event.cluster));
      return;
    }
    // An import, or a user, may be in any cluster.
    for (ShardId shard{0}; shard < layout_.shards(); ++shard) {
      add_line(shard);
    }
  }

  void add_line(ShardId shard) {
    if (lines_[shard].size() + line_.size() > kUsualRecordBytes) {
      write_lines(shard);
    }
    lines_[shard].append(line_).push_back('\n');
  }

  void write_lines(ShardId shard) {
    if (!lines_[shard].empty()) {
      writer_.write(layout_.events(shard), {}, lines_[shard]);
      lines_[shard].clear();
    }
  }

  const Config& config_;
  const Layout& layout_;
  std::map<std::string, formats::DecodeOptions, std::less<>> options_;  // By topic.
  formats::Decoder decoder_;
  std::string line_;
  std::vector<std::string> lines_;  // By shard.
  kafka::LogWriter writer_;
};

Repartitioner::Repartitioner(const Config& config, const Layout& layout,
                             const service::Latest& latest, const service::Latest& shared)
    : config_(config),
      layout_(layout),
      latest_(latest),
      shared_(shared),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Repartitioner::send_rejections(std::vector<state::RejectedInput> rejections,
                                    std::function<void(bool)> done) {
  {
    const Lock lock(mutex_);
    if (rejections_.size() < kMaxWaitingRejections) {
      std::ranges::move(rejections, std::back_inserter(rejections_));
      callbacks_.push_back(std::move(done));
      return;
    }
  }
  done(false);
}

Repartitioner::Status Repartitioner::status() const {
  const Lock lock(mutex_);
  return status_;
}

std::vector<state::RejectedInput> Repartitioner::take_rejections() {
  const Lock lock(mutex_);
  callbacks_in_flight_ = std::exchange(callbacks_, {});
  return std::exchange(rejections_, {});
}

void Repartitioner::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      forward(stop);
    } catch (const std::exception& error) {
      for (const auto& done : std::exchange(callbacks_in_flight_, {})) {
        done(false);
      }
      const std::string problem = fmt::format("cannot forward events: {}", error.what());
      log(LogLevel::kError, problem);
      {
        const Lock lock(mutex_);
        status_.problem = problem;
      }
      pause(stop);
    }
  }
}

void Repartitioner::forward(const std::stop_token& stop) {
  kafka::GroupConsumer sources(layout_.kafka(), layout_.sources_group(), log);
  Relay relay(config_, layout_, stop);
  state::InputCounters counters = status().counters;
  std::int64_t messages_lost = status().messages_lost;
  for (bool is_last = false; !is_last;) {
    is_last = stop.stop_requested();
    const std::shared_ptr<const Site> site = latest_.get()->snapshot->site;
    ClusterAssigner assigner{shared_.get()->snapshot};
    for (const auto due = Timer::now() + kFlushInterval; !is_last && Timer::now() < due;) {
      sources.poll(kPollWait,
                   [&](const auto& record) { relay.take(record, *site, assigner, counters); });
      relay.write_gathered();
    }

    for (const state::RejectedInput& input : take_rejections()) {
      relay.write(input);
    }
    for (const kafka::Loss& loss : sources.take_losses()) {
      messages_lost += loss.messages;
      relay.write(service::to_rejection(loss));
    }
    relay.flush();
    sources.mark_done();
    for (const auto& done : std::exchange(callbacks_in_flight_, {})) {
      done(true);
    }
    Status status{.lag_messages = sources.lag_messages(),
                  .messages_lost = messages_lost,
                  .counters = counters};
    const Lock lock(mutex_);
    status_ = std::move(status);
  }
}

}  // namespace fleetpulse::shard
