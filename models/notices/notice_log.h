#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/notices/notice.h"

namespace fleetpulse::notices {

/// One search for trouble. Each runs at its own pace, and resolves only what it raised.
enum class Check : std::uint8_t { kHangs, kBoards, kJobs, kLemons, kBudgets, kFailures };

/// A change's place in one log. It rises with each change, also across a restart that lost some.
using Sequence = std::int64_t;

/// What a notice is routed by. Alertmanager takes another routing for another alert, so what late
/// blame can change is left out.
struct Routing {
  Kind kind = Kind::kJobInterrupted;
  NoticeSeverity severity = NoticeSeverity::kWarning;
  std::string job;
  std::string user;
  std::string team;

  bool operator==(const Routing&) const = default;
};

/// The latest version of one notice.
struct Entry {
  Notice notice;
  Check check = Check::kFailures;
  std::vector<Fingerprint> signs;
  Sequence sequence = 0;
  Sequence opened_sequence = 0;  ///< Of the change that last opened it, or gave it a new routing.
  Time opened_at;
  std::vector<Routing> routings;  ///< The last is in force.
};
using Entries = std::vector<std::shared_ptr<const Entry>>;

/// Tells one cluster's news from its history.
struct Coverage {
  Time history_until = kDistantPast;  ///< What the store held before it was first watched.
  Time watched_until;                 ///< Stands still while the daemon or the feed is down.

  /// How far back to look for failures.
  Time window_start() const;
  bool is_news(const Sighting& sighting, Check check) const;
};

/// What one check found.
struct Round {
  Check check = Check::kFailures;
  Time now;   ///< The fleet's.
  Time wall;  ///< The machine's, which goes on when a replay's time does not.
  /// For each cluster that was searched, how far its feed has got.
  std::map<std::string, Time> heard_until;
  std::vector<Sighting> sightings;
  /// For a cluster with too much trouble to list: the time before which some may be left out. A
  /// notice from before then is not resolved for being unseen.
  std::map<std::string, Time> complete_from;
};

/// Turns sightings into notices that are raised once, updated, and resolved.
class NoticeLog {
 public:
  static constexpr std::size_t kMaxEntries = 20'000;
  static constexpr std::size_t kMaxOpen = 15'000;
  static constexpr std::size_t kMaxOpenWithRoutine = 10'000;  ///< Small jobs' interruptions.

  /// What has to be saved.
  struct Changes {
    Entries written;
    Entries evicted;
  };

  NoticeLog() = default;
  /// Takes up a saved log. Of two versions of an entry, the later in `entries` holds.
  NoticeLog(const Entries& entries, std::map<std::string, Coverage> coverage);

  /// Starts to watch the cluster, unless it is watched already.
  const Coverage& watch(const std::string& cluster, Time now, Time history_until = kDistantPast);
  /// Drops a cluster that another daemon now watches, without resolving its notices.
  void forget(const std::string& cluster);

  /// The round's clusters must be watched.
  void apply(Round round);
  Changes take_changes();

  /// Those that changed after `sequence`, in the order of their changes.
  Entries after(Sequence sequence) const;
  Sequence last_sequence() const { return last_sequence_; }
  std::size_t size() const { return by_id_.size(); }
  const std::map<std::string, Coverage>& coverage() const { return coverage_; }

 private:
  /// A failure that waits for its other jobs, and its blame, to arrive.
  struct Settling {
    Fingerprint revision = 0;
    Time first_seen;
    Time last_changed;
  };
  /// The state of one `apply`.
  struct Pass {
    const Round& round;
    std::set<std::string> seen;
    std::map<std::string, Settling> settling;
    std::map<std::string, Time> watched_until;
  };

  Entries matching(const Sighting& sighting) const;
  void take(Sighting sighting, Pass& pass);
  void prolong(const Entry& entry, const Sighting& sighting, Pass& pass);
  bool has_settled(const Sighting& sighting, Pass& pass) const;
  void resolve_unseen(const Pass& pass);
  void resolve(Entry entry, const Round& round, const std::string& merged_into = "");
  void publish(Entry entry, const Round& round);
  std::shared_ptr<const Entry> put(Entry entry);
  void erase(const Entry& entry);
  void evict();

  std::map<std::string, std::shared_ptr<const Entry>> by_id_;
  std::map<Sequence, std::shared_ptr<const Entry>> by_sequence_;
  std::unordered_map<Fingerprint, std::string> id_by_sign_;
  std::set<std::string> open_;
  std::map<std::string, Settling> settling_;
  std::map<std::string, Coverage> coverage_;
  Sequence last_sequence_ = 0;
  Changes changes_;
};

}  // namespace fleetpulse::notices

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::notices::Check> =
    names("hangs", "boards", "jobs", "lemons", "budgets", "failures");
