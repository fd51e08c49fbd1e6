#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/threads/mutex.h"
#include "connectors/kafka/consumer.h"
#include "daemon/config/config.h"
#include "daemon/ingest/ingester.h"
#include "daemon/service/body_queue.h"
#include "daemon/service/clocks.h"
#include "daemon/service/intake.h"
#include "daemon/service/publication.h"
#include "daemon/service/topic_reader.h"

namespace fleetpulse::service {

/// Options for a shard's writer, whose topic is fed from the source topics.
struct Upstream {
  /// If set, reads each record instead of a TopicReader, and returns its newest event's time.
  std::function<std::optional<Time>(const kafka::Record&, ingest::Ingester&)> read_record;
  /// Whether events may still be waiting in the source topics. Retention then waits too.
  std::function<bool()> has_backlog = [] { return false; };
  /// Whether the store is only a copy. If it is deleted, the writer then fails instead of pausing.
  bool can_restore_store = false;
};

/// The one thread that changes the store. It reads Kafka and submitted bodies, publishes about four
/// times a second (less often while far behind Kafka), and commits. A body is answered once it is
/// both durable and published.
///
/// While the disk is full or the store's folder is gone, it takes no input, goes on publishing, and
/// tries to commit every second.
class Writer : public Intake {
 public:
  /// Publishes once before it returns. On a failure that is no StoreTrouble, the thread logs it,
  /// calls `on_failure` and ends; the store then holds its last commit.
  Writer(const Config& config, state::Store& store, state::ThroughputObserver observer,
         Latest& latest, std::function<void()> on_failure, Upstream upstream = {});
  ~Writer() override;

  void submit(Submission submission) override;

  /// Takes effect by the next publication. See Pipeline::change_site.
  void change_site(Site site);

  /// Answers the bodies that are waiting, commits and ends the thread. Returns whether all that was
  /// read is stored.
  bool stop();

 private:
  using Timer = std::chrono::steady_clock;

  void run();
  /// Returns false once it has been told to stop.
  bool take_turn();
  bool is_publication_due() const;
  /// How long to wait for input before the next publication is due.
  Duration input_timeout() const;
  /// Runs a step that writes to the disk, and pauses if it meets a StoreTrouble.
  void run_or_pause(const std::function<void()>& step);
  void pause(StoreTrouble trouble, const std::string& explanation);
  void commit_if_due();
  void resume_if_possible();
  bool has_room(std::uint64_t bytes) const;
  void read_kafka(Duration timeout);
  void store_bodies();
  void publish();
  void apply_retention();
  void purge_erased_names();
  void commit();

  const Config& config_;
  state::Store& store_;
  Latest& latest_;
  const std::function<void()> on_failure_;
  const Upstream upstream_;

  // Only the writer's thread uses the next group of members.
  ingest::Ingester ingester_;
  state::Pipeline& pipeline_ = ingester_.pipeline();
  std::optional<kafka::Consumer> consumer_;
  std::map<std::string, TopicReader, std::less<>> topics_;
  FeedClock clock_;
  WaryClock retention_clock_;
  BodyQueue bodies_{ingester_};
  Timer::time_point published_at_;
  Timer::time_point retention_applied_at_;
  Timer::time_point committed_at_ = Timer::now();
  std::optional<Time> last_commit_;
  std::int64_t unpublished_messages_ = 0;  // From Kafka.
  bool has_unpublished_ = false;
  bool has_uncommitted_ = true;  // The journal may have been replayed.
  std::optional<StoreTrouble> trouble_;
  Timer::time_point next_try_at_;  // While there is trouble.
  bool failed_ = false;

  Mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<Submission> waiting_ GUARDED_BY(mutex_);
  std::optional<Site> next_site_ GUARDED_BY(mutex_);
  bool stopping_ GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

}  // namespace fleetpulse::service
