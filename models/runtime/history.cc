#include "models/runtime/history.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/learning/feature_key.h"

namespace fleetpulse::runtime {
namespace {

using learning::combine;
using learning::key_of;

constexpr std::size_t kGroupSize = 32;
constexpr std::size_t kRunningWatched = 8;
constexpr double kLogLongAgo = 16;  // About a hundred days.

Key name_key(std::string_view name) {
  return name.empty() ? 0 : key_of(name);
}

Key settings_key(const Descriptors& job) {
  Key key = combine(combine(key_of(job.kind), key_of(job.job_class)),
                    combine(key_of(job.priority), key_of(job.batch_size.value_or(0))));
  return learning::combine_features(key, job.features);
}

Key shape_key(const Submission& job) {
  return combine(key_of(job.limit_s.value_or(0)), key_of(job.gpus));
}

Key user_group(const Submission& job) {
  return combine(key_of("user"), job.user);
}

Key alike_group(const Submission& job) {
  return combine(user_group(job), shape_key(job));
}

/// A job that names no workload, model or team is in the fleet's group more than once.
auto groups_of(const Submission& job) {
  const auto named = [](std::string_view kind, Key key) {
    return key == 0 ? 0 : combine(key_of(kind), key);
  };
  const Key name = job.workload != 0 ? job.workload : job.model;
  return std::array{user_group(job),
                    alike_group(job),
                    combine(user_group(job), key_of(job.limit_s.value_or(0))),
                    combine(alike_group(job),
                            combine(combine(job.settings, job.team), name == 0 ? job.place : name)),
                    named("workload", job.workload),
                    named("model", job.model),
                    named("team", job.team),
                    shape_key(job),
                    Key{0}};
}

HardwareRatios::Family family_of(const Submission& job) {
  return {job.workload != 0 ? job.workload : combine(combine(job.user, job.team), job.model),
          combine(key_of(job.gpus), key_of(job.total_steps.value_or(0)))};
}

double log_since(Time then, Time now) {
  return std::log1p(std::max(0.0, to_seconds(now - then)));
}

std::optional<double> if_positive(std::optional<double> number) {
  return number > 0 ? number : std::nullopt;
}

}  // namespace

Submission History::describe(std::string_view cluster, const Descriptors& job, Time now) const {
  Submission submission{.time = now,
                        .user = name_key(job.user),
                        .team = name_key(job.team),
                        .workload = name_key(job.workload.empty() ? job.run : job.workload),
                        .model = name_key(job.model),
                        .hardware = name_key(job.hardware),
                        .place = combine(key_of(cluster), key_of(job.hardware)),
                        .settings = settings_key(job),
                        .gpus = job.gpus.value_or(0),
                        .limit_s = if_positive(job.time_limit_s),
                        .total_steps = if_positive(job.total_steps),
                        .log_gap = kLogLongAgo,
                        .log_idle = kLogLongAgo};
  if (const auto last = last_submission_.find(submission.user); last != last_submission_.end()) {
    submission.log_gap = log_since(last->second, now);
  }
  if (const auto& own = group(user_group(submission)); !own.empty()) {
    submission.log_idle = log_since(records_[own.back()].ended, now);
    submission.log_last_runtime = std::log1p(records_[own.back()].runtime_s);
  }
  return submission;
}

void History::submit(const Submission& submission) {
  last_submission_[submission.user] = submission.time;
}

void History::start(std::size_t id, const Submission& submission, Time now) {
  running_[alike_group(submission)][id] = {now, submission.hardware};
}

void History::end(std::size_t id, const Record& record) {
  running_[alike_group(record.submission)].erase(id);
  const auto index = static_cast<std::uint32_t>(records_.size());
  records_.push_back(record);
  // Leaving timeouts out would make the slower type look faster than it is.
  const bool shows_speed = record.state == EndState::kCompleted ||
                           record.state == EndState::kTimeout || record.state == EndState::kUnknown;
  if (shows_speed && record.submission.hardware != 0 && record.runtime_s > 0) {
    ratios_.add(family_of(record.submission), record.submission.hardware, record.runtime_s);
  }
  for (const Key key : groups_of(record.submission)) {
    std::vector<std::uint32_t>& members = groups_[key];
    if (members.empty() || members.back() != index) {
      members.push_back(index);
    }
    if (members.size() > kGroupSize) {
      members.erase(members.begin());
    }
  }
}

std::vector<SimilarAttempt> History::similar_to(const Submission& job) const {
  std::vector<std::uint32_t> indexes;
  for (const Key key : groups_of(job)) {
    std::ranges::copy(group(key), std::back_inserter(indexes));
  }
  std::ranges::sort(indexes, std::greater{});
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());

  std::vector<SimilarAttempt> attempts;
  attempts.reserve(indexes.size());
  SimilarAttempt next;
  for (const std::uint32_t index : indexes) {
    next.record = &records_[index];
    next.hardware_ratio = ratio_from(next.record->submission.hardware, job);
    attempts.push_back(next);
    if (const Submission& other = next.record->submission; other.user == job.user) {
      ++next.newer_of_user;
      next.newer_alike += other.limit_s == job.limit_s && other.gpus == job.gpus ? 1 : 0;
    }
  }
  return attempts;
}

std::vector<double> History::running_alike_s(const Submission& job, Time now) const {
  std::vector<double> elapsed_s;
  if (const auto found = running_.find(alike_group(job)); found != running_.end()) {
    for (auto each = found->second.rbegin();
         each != found->second.rend() && elapsed_s.size() < kRunningWatched; ++each) {
      elapsed_s.push_back(to_seconds(now - each->second.started) *
                          ratio_from(each->second.hardware, job));
    }
  }
  return elapsed_s;
}

std::optional<double> History::last_two_s(const Submission& job) const {
  const std::vector<std::uint32_t>& own = group(user_group(job));
  if (own.empty()) {
    return job.limit_s;
  }
  const std::uint32_t before_last = own[own.size() - std::min<std::size_t>(own.size(), 2)];
  const auto converted_s = [&](const Record& record) {
    return record.runtime_s * ratio_from(record.submission.hardware, job);
  };
  const double mean_s =
      (converted_s(records_[own.back()]) + converted_s(records_[before_last])) / 2;
  return std::min(mean_s, job.limit_s.value_or(mean_s));
}

double History::ratio_from(Key hardware, const Submission& job) const {
  return hardware == job.hardware ? 1 : ratios_.ratio(family_of(job), hardware, job.hardware);
}

const std::vector<std::uint32_t>& History::group(Key key) const {
  static const std::vector<std::uint32_t> kNone;
  const auto found = groups_.find(key);
  return found == groups_.end() ? kNone : found->second;
}

}  // namespace fleetpulse::runtime
