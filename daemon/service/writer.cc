#include "daemon/service/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/precedence.h"
#include "daemon/service/process.h"

namespace fleetpulse::service {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPublishInterval = 250ms;
/// Without new events, only the time and Kafka's status change.
constexpr Duration kIdlePublishInterval = 1s;
/// Figures are stale anyway while a backlog is read, and larger folds read it sooner.
constexpr Duration kBacklogPublishInterval = 4s;
constexpr std::size_t kRecordsPerPoll = 2000;

/// Input pauses while the disk still has room to commit, compact and restart. It resumes at a
/// higher level, so that it does not flap.
constexpr std::uint64_t kPauseBelowBytes = 128 << 20;
constexpr std::uint64_t kResumeAtBytes = 192 << 20;
constexpr Duration kRetryInterval = 1s;

}  // namespace

Writer::Writer(const Config& config, state::Store& store, state::ThroughputObserver observer,
               Latest& latest, std::function<void()> on_failure, Upstream upstream)
    : config_(config),
      store_(store),
      latest_(latest),
      on_failure_(std::move(on_failure)),
      upstream_(std::move(upstream)),
      ingester_(store, config.site, std::move(observer)) {
  if (!config.kafka.brokers.empty()) {
    with_config_errors(
        [&] { consumer_.emplace(config.kafka, pipeline_.committed_positions(), log); });
  }
  publish();
  thread_ = std::thread([this] { run(); });
}

Writer::~Writer() {
  stop();
}

void Writer::submit(Submission submission) {
  const char* failure = nullptr;
  {
    const Lock lock(mutex_);
    if (!stopping_ && waiting_.size() < kMaxWaitingBodies) {
      waiting_.push_back(std::move(submission));
      wake_.notify_one();
      return;
    }
    failure = stopping_ ? "the daemon is stopping" : kTooManyBodies;
  }
  submission.done({.failure = failure});
}

void Writer::change_site(Site site) {
  const Lock lock(mutex_);
  next_site_ = std::move(site);
}

bool Writer::stop() {
  if (thread_.joinable()) {
    {
      const Lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }
  return !failed_;
}

void Writer::run() {
  take_precedence(Precedence::kAfterLookups);
  try {
    while (take_turn()) {
    }
    commit();
  } catch (const std::exception& error) {
    failed_ = true;
    log(LogLevel::kError, fmt::format("stopping work on {}, since events cannot be stored: {}",
                                      config_.data_dir.string(), error.what()));
    {
      const Lock lock(mutex_);
      stopping_ = true;
      bodies_.add(std::exchange(waiting_, {}));
    }
    bodies_.refuse_all("the store has failed; the daemon's log says why");
    on_failure_();
  }
}

bool Writer::take_turn() {
  if (trouble_) {
    resume_if_possible();
  }
  run_or_pause([this] { store_.check_in_place(); });
  const bool reads_kafka = consumer_ && !trouble_;
  if (reads_kafka) {
    run_or_pause([this] { read_kafka(input_timeout()); });
  }

  bool goes_on = true;
  std::optional<Site> site;
  {
    const Lock lock(mutex_);
    if (!reads_kafka) {
      wake_.wait_for(mutex_, input_timeout(),
                     [this]() REQUIRES(mutex_) { return stopping_ || !waiting_.empty(); });
    }
    if (!bodies_.has_unbegun()) {
      bodies_.add(std::exchange(waiting_, {}));
    }
    goes_on = !stopping_ || !waiting_.empty();
    site.swap(next_site_);
  }

  if (site) {
    pipeline_.change_site(*std::move(site));
    has_unpublished_ = true;
  }
  if (bodies_.has_unread()) {
    run_or_pause([this] { store_bodies(); });
    if (trouble_) {
      bodies_.refuse_all(describe(*trouble_));
    }
  }
  if (is_publication_due()) {
    publish();
  }
  if (published_at_ > retention_applied_at_) {
    apply_retention();
  }
  run_or_pause([this] { commit_if_due(); });
  run_or_pause([this] { purge_erased_names(); });
  return goes_on || bodies_.has_unread();
}

bool Writer::is_publication_due() const {
  const Timer::duration age = Timer::now() - published_at_;
  if (age < (has_unpublished_ ? kPublishInterval : kIdlePublishInterval)) {
    return false;
  }
  // Publish less often only once a publication has reported the backlog.
  const std::optional<kafka::ConsumerStatus> published = latest_.get()->kafka;
  if (age >= kBacklogPublishInterval || !published || !published->is_far_behind()) {
    return true;
  }
  // A backlog that is no longer than what was just read is a pause in a live stream, and its
  // readers want fresh figures.
  const kafka::ConsumerStatus status = consumer_->status();
  return !status.is_far_behind() || status.total_lag_messages() <= unpublished_messages_;
}

Duration Writer::input_timeout() const {
  if (bodies_.has_unread()) {
    return Duration::zero();
  }
  const auto until_due =
      std::chrono::ceil<Duration>(published_at_ + kPublishInterval - Timer::now());
  // During a backlog a publication is overdue on purpose. Wait a little then, so as not to spin.
  return has_unpublished_ ? std::max(until_due, 5ms) : kPublishInterval;
}

void Writer::run_or_pause(const std::function<void()>& step) {
  if (trouble_) {
    return;
  }
  try {
    step();
  } catch (const state::DiskFull&) {
    pause(StoreTrouble::kDiskFull,
          fmt::format("the disk that holds {} is full: taking no events until {} MiB are free",
                      config_.data_dir.string(), kResumeAtBytes >> 20));
  } catch (const state::StoreGone& gone) {
    if (upstream_.can_restore_store) {
      throw;
    }
    pause(StoreTrouble::kGone, fmt::format("{}: taking no events until it is back", gone.what()));
  }
}

void Writer::pause(StoreTrouble trouble, const std::string& explanation) {
  trouble_ = trouble;
  has_uncommitted_ = true;
  log(LogLevel::kError, explanation + ", and answering from those read so far");
  publish();
}

void Writer::commit_if_due() {
  const bool is_nearly_full = !has_room(kPauseBelowBytes);
  if (is_nearly_full || Timer::now() - committed_at_ >= config_.commit_interval ||
      pipeline_.wants_commit()) {
    const bool is_large = pipeline_.wants_commit();
    commit();
    if (is_large) {
      publish();  // The last publication keeps what was just committed in memory.
    }
  }
  if (is_nearly_full) {
    throw state::DiskFull(kDiskIsFull);
  }
}

void Writer::resume_if_possible() {
  if (Timer::now() < next_try_at_ || !has_room(kResumeAtBytes)) {
    return;
  }
  next_try_at_ = Timer::now() + kRetryInterval;
  const StoreTrouble trouble = *trouble_;
  try {
    commit();
  } catch (const state::DiskFull&) {
    return;  // RocksDB takes some seconds to notice that there is room.
  } catch (const state::StoreGone&) {
    if (trouble == StoreTrouble::kDiskFull) {
      trouble_.reset();  // Space was freed by deleting the store; the next check says so.
    }
    return;
  }
  trouble_.reset();
  log(LogLevel::kInfo, trouble == StoreTrouble::kDiskFull ? "the disk has room again: taking events"
                                                          : "the store is back: taking events");
  publish();
}

bool Writer::has_room(std::uint64_t bytes) const {
  return store_.free_disk_bytes().value_or(bytes) >= bytes;
}

void Writer::read_kafka(Duration timeout) {
  const auto handle = [this](const kafka::Record& record) {
    if (upstream_.read_record) {
      return upstream_.read_record(record, ingester_);
    }
    auto topic = topics_.find(record.topic);
    if (topic == topics_.end()) {
      topic = topics_.try_emplace(std::string(record.topic), config_, record.topic).first;
    }
    return topic->second.read(record, ingester_);
  };
  if (const std::size_t count = consumer_->poll(timeout, kRecordsPerPoll, handle); count > 0) {
    unpublished_messages_ += static_cast<std::int64_t>(count);
    has_unpublished_ = has_uncommitted_ = true;
  }
  for (const kafka::Loss& loss : consumer_->take_losses()) {
    ingester_.keep_rejection(to_rejection(loss));
    has_unpublished_ = has_uncommitted_ = true;
  }
}

void Writer::store_bodies() {
  has_uncommitted_ = true;
  if (bodies_.take_turns()) {
    store_.sync();
  }
  publish();  // Also in the middle of a body, or its whole fold would fall to one turn.
  bodies_.acknowledge();
}

void Writer::publish() {
  Publication publication{.last_commit = last_commit_, .store_trouble = trouble_};
  std::optional<Time> lagging_at;
  if (consumer_) {
    publication.kafka = consumer_->status();
    lagging_at = publication.kafka->lagging_at;
  }
  if (trouble_) {
    lagging_at = kDistantPast;  // Hold the clock, or jobs would seem hung.
  }
  publication.snapshot = pipeline_.publish(
      config_.clock == ClockSource::kWall ? clock_.now(wall_clock(), lagging_at) : std::nullopt);
  latest_.set(std::make_shared<const Publication>(std::move(publication)));
  published_at_ = Timer::now();
  has_unpublished_ = false;
  unpublished_messages_ = 0;
}

/// Takes one step of retention after each publication. Retention waits while there is a backlog
/// or a part-read body, which may hold events from the time that it would seal.
void Writer::apply_retention() {
  retention_applied_at_ = published_at_;
  const std::shared_ptr<const Publication> published = latest_.get();
  const auto uptime = std::chrono::floor<Duration>(Timer::now().time_since_epoch());
  const Time now = std::min(published->snapshot->now, retention_clock_.now(wall_clock(), uptime));
  if (config_.retention && !published->why_not_ready() && !upstream_.has_backlog() &&
      !bodies_.has_unread() &&
      ((config_.history && pipeline_.expire(*config_.history, now)) ||
       pipeline_.apply_retention(*config_.retention, now))) {
    has_unpublished_ = has_uncommitted_ = true;
  }
}

void Writer::purge_erased_names() {
  if (pipeline_.purge_erased_names()) {
    log(LogLevel::kInfo, "rewrote the store's files without the erased user's name");
    has_unpublished_ = has_uncommitted_ = true;
    commit();
  }
}

void Writer::commit() {
  store_.check_in_place();
  if (has_uncommitted_ || pipeline_.wants_commit()) {
    pipeline_.commit(consumer_ ? consumer_->positions() : LogPositions{});
    has_uncommitted_ = false;
  }
  if (consumer_) {
    consumer_->commit_for_lag_monitors();
  }
  committed_at_ = Timer::now();
  last_commit_ = wall_clock();
}

}  // namespace fleetpulse::service
