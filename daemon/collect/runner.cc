#include "daemon/collect/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>
#include <utility>

#include "base/log.h"
#include "base/threads/pause.h"
#include "daemon/service/process.h"

namespace fleetpulse::collect {
namespace {

using collectors::Pace;

constexpr std::size_t kBatchSize = 5000;

/// Up to a fifth shorter, so that collectors which failed together do not all return together.
Duration with_jitter(Duration length) {
  std::random_device device;
  return from_seconds(to_seconds(length) * std::uniform_real_distribution(0.8, 1.0)(device));
}

int whole_tenths(std::optional<double> ratio) {
  return ratio ? static_cast<int>(*ratio * 10) : -1;
}

}  // namespace

Duration pause_after(int failures, Duration interval) {
  return interval * (1 << std::clamp(failures - 1, 0, 5)) / 8;
}

Runner::Runner(const Config& config, const collectors::Settings& settings, Destination destination)
    : context_{.settings = settings, .options = source_options(config, settings.source)},
      destination_(std::move(destination)),
      batch_{.collector = settings.name},
      status_{.name = settings.name,
              .type = settings.type,
              .cluster = context_.options.cluster,
              .interval = settings.interval} {}

void Runner::follow(const CursorFile& cursor_file, const std::stop_token& stop) {
  cursor_file_ = &cursor_file;
  context_.stop = stop;
  context_.range = {.from = service::wall_clock() - context_.settings.backfill};
  std::unique_ptr<collectors::Collector> collector;
  int failures = 0;
  std::int64_t good_rounds = 0;
  while (!stop.stop_requested()) {
    try {
      if (!collector) {
        context_.cursor = cursor_file.load();
        collector = collectors::make_collector(context_);
      }
      if (run_round(*collector) == Pace::kCaughtUp) {
        pause(stop, context_.settings.interval);
        // One good round is not enough: a watch that is refused fails only in the second.
        failures = ++good_rounds > 1 ? 0 : failures;
      }
    } catch (const std::exception& error) {
      collector.reset();
      batch_ = {.collector = context_.settings.name};
      if (!stop.stop_requested()) {
        note_failure(error.what());
        good_rounds = 0;
        pause(stop, with_jitter(pause_after(++failures, context_.settings.interval)));
      }
    }
  }
}

void Runner::read(TimeRange range, const std::function<void()>& after_round) {
  context_.range = range;
  const std::unique_ptr<collectors::Collector> collector = collectors::make_collector(context_);
  for (Pace pace = Pace::kBehind; pace == Pace::kBehind; after_round()) {
    pace = run_round(*collector);
  }
}

CollectorStatus Runner::status() const {
  const Lock lock(mutex_);
  return status_;
}

Pace Runner::run_round(collectors::Collector& collector) {
  const std::int64_t commits_before = commits_;
  collectors::Round round = collector.collect(service::wall_clock(), *this);
  if (round.pace == Pace::kBehind && commits_ == commits_before) {
    return round.pace;  // It has read nothing, and so says nothing of the source's health.
  }
  const Lock lock(mutex_);
  if (!status_.error.empty()) {
    tell(LogLevel::kInfo, "it works again");
  }
  std::string warning = round.warning.empty() ? decoders_warning_ : std::move(round.warning);
  if (!warning.empty() && warning != status_.warning) {
    tell(LogLevel::kWarning, warning);
  }
  status_.warning = std::move(warning);
  status_.error.clear();
  status_.failing_since.reset();
  status_.last_success = service::wall_clock();
  ++status_.rounds;
  if (round.pace == Pace::kCaughtUp) {
    status_.backfill_ratio.reset();
  }
  return round.pace;
}

void Runner::note_failure(const std::string& error) {
  const Lock lock(mutex_);
  if (std::exchange(status_.error, error) != error) {
    tell(LogLevel::kWarning, error + "; it will try again");
  }
  status_.failing_since = status_.failing_since.value_or(service::wall_clock());
  ++status_.rounds;
  ++status_.failures;
}

void Runner::tell(LogLevel level, std::string_view message) const {
  log(level, fmt::format("collector {}: {}", context_.settings.name, message));
}

void Runner::accept(Event&& event, std::int64_t /*line*/) {
  batch_.events.push_back(std::move(event));
  deliver_if_full();
}

void Runner::reject(Rejection&& rejection) {
  batch_.rejections.push_back(std::move(rejection));
  deliver_if_full();
}

void Runner::skip(SkipReason reason) {
  if (reason == SkipReason::kUntrackedGpus) {
    warn({.message = "it skipped " + std::string{hint_of(reason)}});
  }
}

void Runner::warn(const Warning& warning) {
  // Only the first is kept, or each round would log a warning that names another job.
  if (warning.kind != WarningKind::kNothingRecognised && decoders_warning_.empty()) {
    decoders_warning_ = warning.message;
    warned_at_ = service::wall_clock();
  }
}

void Runner::deliver_if_full() {
  if (batch_.events.size() + batch_.rejections.size() >= kBatchSize) {
    deliver();
  }
}

void Runner::deliver() {
  if (batch_.events.empty() && batch_.rejections.empty()) {
    return;
  }
  const Batch batch = std::exchange(batch_, {.collector = context_.settings.name});
  std::int64_t refused = 0;
  try {
    refused = destination_(batch, context_.stop);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("its events were not delivered: {}", error.what()));
  }
  const Lock lock(mutex_);
  status_.events += std::ssize(batch.events) - refused;
  status_.rejected += std::ssize(batch.rejections) + refused;
  if (!batch.events.empty() && batch.events.back().cluster != kDefaultCluster &&
      context_.options.cluster.empty()) {
    status_.cluster = batch.events.back().cluster;
  }
}

void Runner::commit(const collectors::Progress& progress) {
  deliver();
  if (cursor_file_ != nullptr && progress.cursor != context_.cursor) {
    cursor_file_->save(progress.cursor);
  }
  context_.cursor = progress.cursor;
  ++commits_;
  if (service::wall_clock() - warned_at_ > kHour) {
    decoders_warning_.clear();
  }
  const Lock lock(mutex_);
  if (progress.backfill_ratio &&
      whole_tenths(progress.backfill_ratio) != whole_tenths(status_.backfill_ratio)) {
    tell(LogLevel::kInfo, fmt::format("it has read {:.0f}% of the history",
                                      std::floor(*progress.backfill_ratio * 100)));
  }
  status_.backfill_ratio = progress.backfill_ratio;
  if (progress.collected_until) {
    status_.collected_until = progress.collected_until;
  }
}

}  // namespace fleetpulse::collect
