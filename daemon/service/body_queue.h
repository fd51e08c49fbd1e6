#pragma once

#include <deque>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "daemon/ingest/ingester.h"
#include "daemon/service/coroutine.h"
#include "daemon/service/intake.h"

namespace fleetpulse::service {

/// The bodies that the writer has taken and not yet answered. They begin in order of arrival, and
/// a long one is read in turns, so that those behind it need not wait for its end. For one thread.
class BodyQueue {
 public:
  explicit BodyQueue(ingest::Ingester& ingester) : ingester_(ingester) {}

  void add(std::vector<Submission> submissions);
  bool has_unbegun() const { return !unbegun_.empty(); }
  bool has_unread() const;

  /// Gives each body a turn, until kMaxBodiesAtOnce are part read. Returns whether any was read to
  /// its end. Throws as the ingester does, after which `refuse_all` must follow.
  bool take_turns();

  /// Answers the bodies that were read to their end.
  void acknowledge();
  void refuse_all(const char* reason);

 private:
  struct Reader {
    explicit Reader(BodyQueue& queue);

    std::optional<Submission> submission;  ///< Absent between bodies.
    Coroutine coroutine;
  };

  void read_bodies(std::optional<Submission>& current, const Coroutine::Pause& pause);
  Outcome read(const Submission& submission, ingest::Turns& turns);

  ingest::Ingester& ingester_;
  std::deque<Submission> unbegun_;
  std::vector<std::pair<std::function<void(Outcome)>, Outcome>> finished_;
  std::list<Reader> readers_;
};

}  // namespace fleetpulse::service
