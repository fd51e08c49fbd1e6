#include "models/share/advice.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "models/share/lineup.h"
#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// Fractions of a GPU do not add up exactly.
constexpr double kRoundingGpus = 1e-6;

/// When the first job that must wait will fit, and the GPUs that it will leave over.
struct Reservation {
  Time time;
  double spare_gpus = 0;
};

class Adviser {
 public:
  Adviser(Policy policy, const Pool& pool, const Terms& terms)
      : policy_(policy),
        pool_(pool),
        terms_(terms),
        lineup_(policy, pool, terms),
        running_(pool.running.begin(), pool.running.end()),
        free_gpus_(pool.gpus.value_or(0) + kRoundingGpus) {
    for (const Running& job : running_) {
      free_gpus_ -= job.gpus;
    }
  }

  std::vector<Place> advise(std::size_t at_least) && {
    if (pool_.gpus) {
      start_what_fits();
    }
    list_the_rest(at_least);
    return std::move(places_);
  }

 private:
  void start_what_fits();
  void start(const Waiting& job, Reason reason, std::vector<JobId> preempts = {});
  bool is_over_budget(TeamId team) const { return terms_.standings[team].is_over_budget; }
  bool has_claim(const Turn& turn) const;
  Time gone_by(const Turn& turn, const Running& holder) const;
  std::vector<JobId> make_room(const Turn& turn);
  Reservation reserve(const Turn& turn) const;
  void backfill(const Turn& first, Reservation reservation);
  void list_the_rest(std::size_t at_least);

  Policy policy_;
  const Pool& pool_;
  const Terms& terms_;
  Lineup lineup_;
  std::vector<Running> running_;  // As it will be once the advice so far is followed.
  double free_gpus_;
  std::vector<Place> places_;
  std::optional<Place> blocked_;
  std::unordered_set<JobId> backfilled_;
};

void Adviser::start_what_fits() {
  while (const std::optional<Turn> turn = lineup_.next()) {
    const Waiting& job = *turn->job;
    lineup_.charge(job);
    std::vector<JobId> victims = job.gpus > free_gpus_ ? make_room(*turn) : std::vector<JobId>{};
    if (job.gpus > free_gpus_) {
      const Reservation reservation = reserve(*turn);
      blocked_ = {.job = job.id, .reason = turn->reason, .reserved_for = reservation.time};
      if (policy_ == Policy::kFairShare || policy_ == Policy::kBackfill) {
        backfill(*turn, reservation);
      }
      return;
    }
    start(job, turn->reason, std::move(victims));
  }
}

void Adviser::start(const Waiting& job, Reason reason, std::vector<JobId> preempts) {
  places_.push_back({job.id, reason, true, std::move(preempts)});
  free_gpus_ -= job.gpus;
  running_.push_back(as_started(job, pool_.now));
}

/// Whether the job may preempt those of teams that are over budget.
bool Adviser::has_claim(const Turn& turn) const {
  return policy_ == Policy::kFairShare &&
         (turn.reason != Reason::kFairShare || !is_over_budget(turn.job->team));
}

/// When the holder should have ended, or can be preempted for the job.
Time Adviser::gone_by(const Turn& turn, const Running& holder) const {
  const bool must_yield = has_claim(turn) && is_over_budget(holder.team);
  return std::max(pool_.now, std::min(holder.expected_end,
                                      must_yield ? holder.protected_until : kDistantFuture));
}

/// Preempts enough for the job, or nothing.
std::vector<JobId> Adviser::make_room(const Turn& turn) {
  if (!has_claim(turn)) {
    return {};
  }
  std::vector<const Running*> chosen;
  double missing_gpus = turn.job->gpus - free_gpus_;
  for (const Running* holder : preemptible({.now = pool_.now, .running = running_}, terms_)) {
    if (missing_gpus > 0) {
      chosen.push_back(holder);
      missing_gpus -= holder->gpus;
    }
  }
  if (missing_gpus > 0) {
    return {};
  }
  // A large victim may have made earlier ones needless.
  std::vector<JobId> victims;
  for (const Running* holder : chosen | std::views::reverse) {
    if (missing_gpus + holder->gpus <= 0) {
      missing_gpus += holder->gpus;
    } else {
      victims.insert(victims.begin(), holder->id);
      free_gpus_ += holder->gpus;
    }
  }
  std::erase_if(running_, [&](const Running& job) { return std::ranges::count(victims, job.id); });
  return victims;
}

Reservation Adviser::reserve(const Turn& turn) const {
  std::vector<std::pair<Time, double>> releases;
  releases.reserve(running_.size());
  for (const Running& holder : running_) {
    releases.emplace_back(gone_by(turn, holder), holder.gpus);
  }
  std::ranges::sort(releases);
  Reservation reservation{pool_.now, free_gpus_ - turn.job->gpus};
  for (const auto& [time, gpus] : releases) {
    if (reservation.spare_gpus >= 0 && time > reservation.time) {
      break;
    }
    reservation = {time, reservation.spare_gpus + gpus};
  }
  return reservation;
}

void Adviser::backfill(const Turn& first, Reservation reservation) {
  const auto ends_in_time = [&](const Waiting& job) {
    return gone_by(first, as_started(job, pool_.now)) <= reservation.time;
  };
  const auto delays_nobody = [&](const Waiting& job) {
    return job.gpus <= free_gpus_ && (ends_in_time(job) || job.gpus <= reservation.spare_gpus);
  };
  Lineup candidates = lineup_;
  candidates.keep(delays_nobody);
  while (const std::optional<Turn> turn = candidates.next()) {
    const Waiting& job = *turn->job;
    reservation.spare_gpus -= ends_in_time(job) ? 0 : job.gpus;
    start(job, Reason::kBackfill);
    backfilled_.insert(job.id);
    lineup_.charge(job);
    candidates.charge(job);
    candidates.keep(delays_nobody);
  }
}

void Adviser::list_the_rest(std::size_t at_least) {
  if (blocked_ && places_.size() < at_least) {
    places_.push_back(*blocked_);
  }
  for (std::optional<Turn> turn; places_.size() < at_least && (turn = lineup_.next());) {
    if (!backfilled_.contains(turn->job->id)) {
      places_.push_back({turn->job->id, turn->reason});
      lineup_.charge(*turn->job);
    }
  }
  for (auto job = pool_.waiting.begin(); places_.size() < at_least && job != pool_.waiting.end();
       ++job) {
    if (pool_.gpus && job->gpus > *pool_.gpus) {
      places_.push_back({job->id, Reason::kTooLarge});
    }
  }
}

}  // namespace

std::vector<Place> advise(Policy policy, const Pool& pool, const Terms& terms,
                          std::size_t at_least) {
  return Adviser{policy, pool, terms}.advise(at_least);
}

std::vector<const Running*> preemptible(const Pool& pool, const Terms& terms) {
  std::vector<const Running*> jobs;
  for (const Running& job : pool.running) {
    if (job.protected_until <= pool.now && terms.standings[job.team].is_over_budget) {
      jobs.push_back(&job);
    }
  }
  std::ranges::stable_sort(jobs, {},
                           [&](const Running* job) { return unsaved_gpu_hours(*job, pool.now); });
  return jobs;
}

double unsaved_gpu_hours(const Running& job, Time now) {
  return job.gpus * in_hours(std::max(now - job.unsaved_since, Duration::zero()));
}

}  // namespace fleetpulse::share
