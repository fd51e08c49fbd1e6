#include "models/routing/uptake.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string_view>
#include <tuple>

#include "models/pools/find_hardware.h"

namespace fleetpulse::routing {
namespace {

/// One piece of advice, and the attempts that came of it, oldest first.
struct Sequel {
  const GivenAdvice* advice = nullptr;
  std::vector<const Started*> attempts;
  bool is_replaced = false;
  bool is_name_reused = false;  ///< Later attempts are another job's.
};

void add_amount(std::optional<double>& sum, std::optional<double> amount) {
  if (amount) {
    sum = sum.value_or(0) + *amount;
  }
}

/// Jobs' first attempts, for finding those that had no id when they were advised.
class Submissions {
 public:
  explicit Submissions(std::span<const Started> attempts) {
    for (const Started& each : attempts) {
      if (each.is_first) {
        unclaimed_.emplace(Place{each.cluster, each.user, each.workload, each.submitted}, each.job);
      }
    }
  }

  /// The job that was submitted nearest to the advice, each at most once. Empty if there is none.
  std::string_view claim(const GivenAdvice& advice) {
    // A job with a name as vague as `bash` has no workload.
    for (const std::string_view workload : {std::string_view{advice.workload}, {}}) {
      const auto at = [&](Time time) {
        return Place{advice.alternatives.front().cluster, advice.user, workload, time};
      };
      // Slurm dates a submission to the second, just before or after it asks.
      for (const Duration before : {Duration{std::chrono::seconds{1}}, kSubmissionSlack}) {
        const auto found = unclaimed_.lower_bound(at(advice.time - before));
        if (found != unclaimed_.end() && found->first <= at(advice.time + kSubmissionSlack)) {
          return unclaimed_.extract(found).mapped();
        }
      }
    }
    return {};
  }

 private:
  using Place = std::tuple<std::string_view, std::string_view, std::string_view, Time>;
  std::multimap<Place, std::string_view> unclaimed_;
};

std::vector<Sequel> sequels_of(const AdviceList& advice, std::span<const Started> attempts) {
  std::vector<Sequel> sequels(advice.size());
  // By cluster, job and time.
  std::map<std::tuple<std::string_view, std::string_view, Time>, Sequel*> by_job;
  std::map<std::pair<std::string_view, std::string_view>, Sequel*> latest;
  Submissions submissions{attempts};
  for (std::size_t index = 0; index < advice.size(); ++index) {
    const GivenAdvice& given = *(sequels[index].advice = advice[index].get());
    const std::string_view job = given.job.empty() ? submissions.claim(given) : given.job;
    for (const Alternative& each :
         job.empty() ? std::span<const Alternative>{} : std::span{given.alternatives}) {
      by_job[{each.cluster, job, given.time}] = &sequels[index];
      Sequel*& last = latest[{each.cluster, job}];
      if (last != nullptr && last != &sequels[index]) {
        last->is_replaced = true;
      }
      last = &sequels[index];
    }
  }
  for (const Started& attempt : attempts) {
    for (const std::string_view cluster : {std::string_view{attempt.cluster}, {}}) {
      auto found = by_job.upper_bound({cluster, attempt.job, attempt.start + kSubmissionSlack});
      if (found == by_job.begin() || std::get<0>((--found)->first) != cluster ||
          std::get<1>(found->first) != attempt.job) {
        continue;
      }
      Sequel& sequel = *found->second;
      sequel.is_name_reused |= attempt.is_first && !sequel.attempts.empty();
      if (!sequel.is_name_reused) {
        sequel.attempts.push_back(&attempt);
      }
      break;
    }
  }
  return sequels;
}

/// Null if the attempt ran on none of them.
const Alternative* alternative_taken(const GivenAdvice& advice, const Started& attempt) {
  std::vector<const Alternative*> there;
  for (const Alternative& each : advice.alternatives) {
    if (each.cluster.empty() || each.cluster == attempt.cluster) {
      there.push_back(&each);
    }
  }
  const auto found = pools::find_hardware(there, attempt.hardware, &Alternative::hardware);
  return found == there.end() ? nullptr : *found;
}

/// The mean cost of a unit of work. Absent unless it is known for two alternatives.
std::optional<double> mean_cost_of_work(const GivenAdvice& advice) {
  double sum = 0;
  int count = 0;
  for (const Alternative& each : advice.alternatives) {
    if (each.throughput_per_cost > 0.) {
      sum += 1 / *each.throughput_per_cost;
      ++count;
    }
  }
  return count > 1 ? std::optional{sum / count} : std::nullopt;
}

void add_savings(const GivenAdvice& advice, const Started& attempt, Uptake& uptake) {
  const Alternative& advised = advice.alternatives.front();
  const Alternative* taken = alternative_taken(advice, attempt);
  if (taken == nullptr || !taken->cost_per_gpu_hour || !taken->throughput_per_cost) {
    return;
  }
  const double cost = attempt.gpu_hours * *taken->cost_per_gpu_hour;
  const double work = cost * *taken->throughput_per_cost;
  if (taken != &advised && advised.throughput_per_cost > 0.) {
    add_amount(uptake.missed_saving, cost - work / *advised.throughput_per_cost);
  } else if (const auto mean = mean_cost_of_work(advice);
             mean && taken == &advised && advice.mode == Mode::kApply) {
    add_amount(uptake.saving, work * *mean - cost);
  }
}

}  // namespace

Uptake& Uptake::operator+=(const Uptake& more) {
  followed += more.followed;
  not_followed += more.not_followed;
  unknown_hardware += more.unknown_hardware;
  not_started += more.not_started;
  add_amount(saving, more.saving);
  add_amount(missed_saving, more.missed_saving);
  return *this;
}

Uptakes measure_uptake(const AdviceList& advice, std::vector<Started> attempts) {
  // Within one second, Slurm's ids give the order of submission.
  std::ranges::sort(attempts, {}, [](const Started& each) {
    return std::tuple{each.submitted, each.job.size(), std::string_view{each.job}, each.start};
  });
  Uptakes uptakes;
  for (const auto& [given, its_attempts, is_replaced, unused] : sequels_of(advice, attempts)) {
    if (its_attempts.empty() && is_replaced) {
      continue;
    }
    const Alternative& advised = given->alternatives.front();
    Uptake& uptake = uptakes[{advised.cluster, given->mode}];
    if (its_attempts.empty()) {
      ++uptake.not_started;
    } else if (its_attempts.front()->hardware.empty()) {
      ++uptake.unknown_hardware;
    } else if (alternative_taken(*given, *its_attempts.front()) == &advised) {
      ++uptake.followed;
    } else {
      ++uptake.not_followed;
    }
    for (const Started* attempt : its_attempts) {
      add_savings(*given, *attempt, uptake);
    }
  }
  return uptakes;
}

}  // namespace fleetpulse::routing
