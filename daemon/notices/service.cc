#include "daemon/notices/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "answers/notices/checks.h"
#include "answers/notices/listing.h"
#include "base/log.h"
#include "base/threads/cpu_time.h"
#include "base/threads/pause.h"
#include "daemon/notices/sender.h"
#include "daemon/service/process.h"

namespace fleetpulse::notices {
namespace {

using namespace std::chrono_literals;
using Timer = std::chrono::steady_clock;

constexpr Duration kTick = 1s;
/// A member keeps a lost cluster's notices this long, to deliver them or to get the cluster back.
constexpr Duration kHandOverTime = kMinute;

/// A check rests for this many times the CPU time that it took, within the bounds of its Pace.
constexpr int kRestPerWork = 50;

struct Pace {
  Duration least;
  Duration most;
};

Pace pace_of(Check check) {
  switch (check) {
    case Check::kHangs:
    case Check::kFailures:
      return {kTick, 20s};
    case Check::kBoards:
      return {2s, 30s};
    case Check::kJobs:
      return {5s, 5 * kMinute};
    default:
      return {10s, 30 * kMinute};
  }
}

}  // namespace

class Service::Impl {
 public:
  Impl(const Config& config, const std::string& own_url, const service::Latest& latest,
       const service::Engine& engine)
      : page_url_(config.public_url.empty() ? own_url : config.public_url),
        is_sharded_(config.mode == Mode::kSharded),
        latest_(latest),
        engine_(engine),
        shared_(config) {
    const auto first = engine_.exported();
    // A daemon that lags behind Kafka has an earlier `now` than the machine.
    const Time now = config.clock == ClockSource::kWall ? service::wall_clock() : first->now;
    shared_.change([&](NoticeLog& notice_log) {
      for (const auto& [name, cluster] : first->clusters) {
        if (shared_.is_new()) {
          notice_log.watch(name, now, cluster.info.last_time());
        }
      }
    });
    for (const NotifySettings& settings : config.notify) {
      senders_.emplace_back(settings, make_receiver(settings, config), shared_,
                            [this] { return context(); });
    }
    thread_ = std::jthread(std::bind_front(&Impl::run, this));
  }

  ~Impl() {
    for (Sender& sender : senders_) {
      sender.request_stop();
    }
  }

  std::string list(const http::Parameters& parameters) const {
    return answers::list_notices(shared_.after(0), shared_.id(), context(), parameters);
  }

  metrics::NoticeHealth health() const {
    metrics::NoticeHealth found;
    for (const Sender& sender : senders_) {
      found.receivers[sender.name()] = sender.health();
    }
    shared_.add_health(found);
    const Lock lock(mutex_);
    found.last_check = last_check_;
    found.check_cpu_s = std::chrono::duration<double>(cpu_time_).count();
    return found;
  }

  void mask(ErasedUsers users) {
    const Lock lock(mutex_);
    to_mask_ = std::move(users);
  }

 private:
  /// On the thread that runs the checks, so that none of them brings a name back.
  void mask_if_asked() {
    std::optional<ErasedUsers> users;
    {
      const Lock lock(mutex_);
      users.swap(to_mask_);
    }
    try {
      if (users) {
        shared_.mask(*users);
      }
    } catch (const std::exception& error) {
      log(LogLevel::kError,
          fmt::format("the notices' file keeps an erased user's name until it is next written: {}",
                      error.what()));
    }
  }

  answers::NoticeContext context() const {
    return {page_url_, latest_.get()->snapshot->site->currency};
  }

  /// A daemon that is catching up sees the past, in which it would raise and resolve the wrong
  /// things. It counts as ready shortly before the end of a backlog, hence the extra tick.
  void run(const std::stop_token& stop) {
    for (bool was_ready = false; !stop.stop_requested(); pause(stop, kTick)) {
      mask_if_asked();
      const bool is_ready = !latest_.get()->why_not_ready();
      if (!std::exchange(was_ready, is_ready) || !is_ready) {
        continue;
      }
      for (const Check check : all_values<Check>()) {
        if (!stop.stop_requested() && Timer::now() >= due_[check]) {
          run_paced(check);
        }
      }
    }
  }

  void run_paced(Check check) {
    const auto started = Timer::now();
    const auto cpu_before = thread_cpu_time();
    bool has_succeeded = true;
    try {
      run_check(check, *engine_.exported());
    } catch (const std::exception& error) {
      has_succeeded = false;
      log(LogLevel::kWarning, fmt::format("cannot check {}: {}", name_of(check), error.what()));
    }
    const auto cost = thread_cpu_time() - cpu_before;
    const auto [least, most] = pace_of(check);
    const Duration rest = std::chrono::ceil<Duration>(kRestPerWork * cost);
    due_[check] = started + (has_succeeded ? std::clamp(rest, least, most) : most);
    const Lock lock(mutex_);
    cpu_time_ += cost;
    if (has_succeeded && check == Check::kFailures) {
      last_check_ = service::wall_clock();
    }
  }

  void run_check(Check check, const state::Snapshot& snapshot) {
    Round round{.check = check, .now = snapshot.now};
    std::map<std::string, Time> window_starts;
    shared_.change([&](NoticeLog& notice_log) {
      for (const auto& [name, cluster] : snapshot.clusters) {
        window_starts[name] = notice_log.watch(name, snapshot.now).window_start();
      }
      for (const auto& [name, unused] : std::map(notice_log.coverage())) {
        if (window_starts.contains(name)) {
          last_held_[name] = Timer::now();
        } else if (!is_sharded_) {
          round.heard_until[name] = snapshot.now;  // Its events have joined a named cluster.
        } else if (Timer::now() - last_held_.try_emplace(name, Timer::now()).first->second >
                   kHandOverTime) {
          notice_log.forget(name);
        }
      }
    });
    for (const auto& [name, since] : window_starts) {
      if (answers::can_check(check, snapshot, name)) {
        round.heard_until[name] = answers::heard_until(snapshot, name);
        answers::run_check(snapshot, name, since, round);
      }
    }
    round.wall = service::wall_clock();
    shared_.change([&](NoticeLog& notice_log) { notice_log.apply(std::move(round)); });
  }

  const std::string page_url_;
  const bool is_sharded_;
  const service::Latest& latest_;
  const service::Engine& engine_;
  SharedLog shared_;
  EnumMap<Check, Timer::time_point> due_;
  std::map<std::string, Timer::time_point> last_held_;  // By cluster.
  mutable Mutex mutex_;
  std::optional<ErasedUsers> to_mask_ GUARDED_BY(mutex_);
  std::optional<Time> last_check_ GUARDED_BY(mutex_);
  std::chrono::nanoseconds cpu_time_ GUARDED_BY(mutex_){};
  std::list<Sender> senders_;
  std::jthread thread_;
};

Service::Service(const Config& config, const std::string& own_url, const service::Latest& latest,
                 const service::Engine& engine)
    : impl_(std::make_unique<Impl>(config, own_url, latest, engine)) {}

Service::~Service() = default;

std::string Service::list(const http::Parameters& parameters) const {
  return impl_->list(parameters);
}

metrics::NoticeHealth Service::health() const {
  return impl_->health();
}

void Service::mask(ErasedUsers users) {
  impl_->mask(std::move(users));
}

void check_receivers(const Config& config) {
  for (const NotifySettings& settings : config.notify) {
    make_receiver(settings, config);
  }
}

}  // namespace fleetpulse::notices
