#include "models/pools/load.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::pools {

Job Job::of(const Descriptors& job) {
  return {job.gpus.value_or(0), learning::key_of(job.user.empty() ? job.team : job.user),
          job.time_limit_s};
}

int Job::size_class() const {
  return static_cast<int>(std::ceil(std::log2(std::max(gpus, 1.))));
}

learning::Key Job::same_size() const {
  return learning::key_of(static_cast<double>(size_class()));
}

learning::Key Job::same_request() const {
  return learning::combine(learning::combine(user, same_size()),
                           learning::key_of(limit_s.value_or(0)));
}

void Load::add_waiting(const Job& job, Time since, double runtime_s) {
  queue_ += {job.gpus, job.gpus * runtime_s};
  for (const learning::Key key : {job.user, job.same_size(), job.same_request()}) {
    groups_[key].waiting_since.insert(since);
  }
}

void Load::remove_waiting(const Job& job, Time since, double runtime_s) {
  queue_ += {-job.gpus, -job.gpus * runtime_s};
  for (const learning::Key key : {job.user, job.same_size(), job.same_request()}) {
    groups_[key].waiting_since.extract(since);
  }
}

void Load::add_running(const Job& job, Time end) {
  held_gpus_ += job.gpus;
  releases_.emplace(end, job.gpus);
  groups_[job.user].ends.insert(end);
}

void Load::remove_running(const Job& job, Time end) {
  held_gpus_ -= job.gpus;
  releases_.extract(std::pair{end, job.gpus});
  groups_[job.user].ends.extract(end);
}

const Load::Group& Load::group(learning::Key key) const {
  static const Group none;
  const auto found = groups_.find(key);
  return found == groups_.end() ? none : found->second;
}

double Load::seconds_to_release(double gpus, Time now) const {
  constexpr int kMostJobsRead = 256;
  if (gpus > held_gpus_ && !releases_.empty() && std::ssize(releases_) <= kMostJobsRead) {
    return std::max(to_seconds(releases_.rbegin()->first - now), 1.);
  }
  double released = 0;
  double seconds = 0;
  int jobs_read = 0;
  for (auto next = releases_.begin(); next != releases_.end() && released < gpus; ++next) {
    if (++jobs_read > kMostJobsRead && released > 0) {
      return std::min(seconds * gpus / released,
                      std::max(to_seconds(releases_.rbegin()->first - now), 1.));
    }
    released += next->second;
    seconds = std::max(to_seconds(next->first - now), 1.);
  }
  return seconds;
}

}  // namespace fleetpulse::pools
