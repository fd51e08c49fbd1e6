#include "daemon/shard/repartitioner.h"

#include <fmt/core.h>

#include <chrono>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "connectors/formats/encoder.h"
#include "connectors/kafka/groups.h"
#include "connectors/kafka/log_writer.h"
#include "daemon/ingest/screening_sink.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/log.h"
#include "daemon/service/process.h"
#include "daemon/shard/pause.h"
#include "daemon/shard/stray_placer.h"
#include "events/limits.h"
#include "state/tables/records.h"

namespace fleetpulse::shard {
namespace {

using Timer = std::chrono::steady_clock;

constexpr Duration kPollWait{100};
constexpr Duration kFlushInterval{250};
constexpr std::size_t kUsualRecordBytes = 128 << 10;
constexpr std::size_t kMaxWaitingRejections = 100'000;

}  // namespace

/// Decodes records, and gathers each shard's events into few records of its own.
class Repartitioner::Relay {
 public:
  Relay(const Config& config, const Layout& layout, const std::stop_token& stop)
      : config_(config),
        layout_(layout),
        lines_(layout.shards()),
        writer_(layout.kafka(), /*transactional_id=*/"", stop, service::log) {}

  void take(const kafka::Record& record, const Site& site, StrayPlacer& strays,
            state::InputCounters& counters) {
    formats::DecodeOptions& options = options_of(record.topic);
    options.arrival = record.timestamp ? *record.timestamp : service::wall_clock();
    options.record = {record.key, record.timestamp};
    const auto reject = [&](const Rejection& rejection) {
      write({{std::string{record.topic}, record.partition, record.offset},
             options.arrival,
             rejection});
    };
    const auto accept = [&](const Event& event, std::int64_t line) {
      const std::optional<Event> placed = strays.place(event);
      gather(placed ? *placed : event, line, reject);
    };
    ingest::ScreeningSink sink(site, accept, reject);
    decoder_.decode(record.payload, options, sink);

    state::count_notices(sink.notices(), counters);
  }

  void write(const state::RejectedInput& input) {
    writer_.write(layout_.events(kFirstShard), kRejectionKey, state::encode(input));
  }

  void write_gathered() {
    for (ShardId shard = 0; shard < layout_.shards(); ++shard) {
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
    const ShardId shard = layout_.shard_of(event.cluster);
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

void Repartitioner::pass_on(std::vector<state::RejectedInput> rejections,
                            std::function<void(bool)> done) {
  std::unique_lock lock(mutex_);
  if (rejections_.size() < kMaxWaitingRejections) {
    std::ranges::move(rejections, std::back_inserter(rejections_));
    if (done) {
      done_.push_back(std::move(done));
    }
  } else if (done) {
    lock.unlock();
    done(false);
  }
}

Repartitioner::Status Repartitioner::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void Repartitioner::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      forward(stop);
    } catch (const std::exception& error) {
      for (const auto& done : std::exchange(owed_, {})) {
        done(false);
      }
      const std::string problem = fmt::format("cannot forward events: {}", error.what());
      service::log(service::LogLevel::kError, problem);
      std::unique_lock lock(mutex_);
      status_.problem = problem;
      lock.unlock();
      pause(stop);
    }
  }
}

void Repartitioner::forward(const std::stop_token& stop) {
  kafka::GroupConsumer sources(layout_.kafka(), layout_.sources_group(), service::log);
  Relay relay(config_, layout_, stop);
  state::InputCounters counters = status().counters;
  std::int64_t messages_lost = status().messages_lost;
  for (bool is_last = false; !is_last;) {
    is_last = stop.stop_requested();
    const std::shared_ptr<const Site> site = latest_.get()->snapshot->site;
    StrayPlacer strays{shared_.get()->snapshot};
    for (const auto due = Timer::now() + kFlushInterval; !is_last && Timer::now() < due;) {
      sources.poll(kPollWait,
                   [&](const auto& record) { relay.take(record, *site, strays, counters); });
      relay.write_gathered();
    }

    std::unique_lock lock(mutex_);
    const std::vector<state::RejectedInput> rejections = std::exchange(rejections_, {});
    owed_ = std::exchange(done_, {});
    lock.unlock();
    for (const state::RejectedInput& input : rejections) {
      relay.write(input);
    }
    for (const kafka::Loss& loss : sources.take_losses()) {
      messages_lost += loss.messages;
      relay.write(service::to_rejection(loss));
    }
    relay.flush();
    sources.mark_done();
    for (const auto& done : std::exchange(owed_, {})) {
      done(true);
    }
    Status status{.lag_messages = sources.lag_messages(),
                  .messages_lost = messages_lost,
                  .counters = counters};
    lock.lock();
    status_ = std::move(status);
  }
}

}  // namespace fleetpulse::shard
