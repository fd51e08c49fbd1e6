#include "models/notices/conditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/cost/prices.h"
#include "models/notices/wording.h"

namespace fleetpulse::notices {
namespace {

using goodput::RunningAttempt;

/// A time limit is near in its last quarter, or its last hour if that is shorter.
constexpr Duration kLongestLimitWarning = kHour;
constexpr Duration kLeastUnsavedWork = 15 * kMinute;
constexpr double kBoardLoadRatio = 0.95;
/// A budget is about to run out if it will within this part of its period.
constexpr int kPartsOfBudgetPeriod = 10;

Time limit_of(const goodput::Attempt& attempt) {
  return attempt.start + from_seconds(*attempt.descriptors.time_limit_s);
}

}  // namespace

Sighting ConditionSighter::sighting_of(Kind kind, const std::string& subject, Time epoch) const {
  return {.notice = {.id = to_id(fingerprint_of({name_of(kind), cluster_, subject}, epoch)),
                     .kind = kind,
                     .time = now_,
                     .cluster = cluster_},
          .signs = {fingerprint_of({name_of(kind), cluster_, subject})},
          .evidence = last_heard_};
}

Sighting ConditionSighter::of_job(Kind kind, const RunningAttempt& running, Time epoch) const {
  const goodput::Attempt& attempt = running.account->attempt;
  Sighting sighting = sighting_of(kind, running.job, epoch);
  Notice& notice = sighting.notice;
  notice.job = running.job;
  notice.user = attempt.descriptors.user;
  notice.team = attempt.descriptors.team;
  notice.gpus = attempt.sizes.back().gpus;
  notice.job_count = 1;
  notice.jobs = {{notice.job, notice.user, notice.team}};
  return sighting;
}

void ConditionSighter::set_loss(Notice& notice, const RunningAttempt& running,
                                Duration lost) const {
  notice.gpu_hours = *notice.gpus * to_hours(lost);
  notice.money = cost::cost_of(site_, cluster_, running.account->attempt.descriptors.hardware,
                               *notice.gpu_hours, {now_ - lost, now_});
}

Sighting ConditionSighter::hung(const RunningAttempt& running, Time since, Duration hung_for,
                                const std::optional<reliability::FaultId>& fault,
                                const std::string& down_node,
                                const std::optional<activity::GpuName>& suspect) const {
  Sighting sighting = of_job(Kind::kJobHung, running, since);
  Notice& notice = sighting.notice;
  notice.time = since;
  notice.severity = notice.gpus >= kCriticalGpus ? NoticeSeverity::kCritical : notice.severity;
  notice.cause = reliability::Cause::kHang;
  set_loss(notice, running, hung_for);
  std::string ending = "; look for a stuck rank, and restart it from its checkpoint.";
  if (fault) {
    notice.cause = static_cast<reliability::Cause>(fault->category);
    notice.node = fault->node;
    notice.xid = fault->xid;
    ending = ", after " + cause_phrase(notice) + "; restart it without that node.";
  } else if (!down_node.empty()) {
    notice.cause = reliability::Cause::kNode;
    notice.node = down_node;
    ending = ", and its node " + shown(down_node) + " is down; restart it without that node.";
  } else if (suspect) {
    notice.node = suspect->node;
    ending = fmt::format(", and GPU {} of {} differs from the rest; look at that rank first.",
                         shown(suspect->gpu), shown(suspect->node));
  }
  notice.summary = fmt::format("{} has made no progress for {}{}", job_phrase(notice),
                               duration_phrase(hung_for), ending);
  return sighting;
}

Sighting ConditionSighter::slow(const RunningAttempt& running, double speed_ratio) const {
  Sighting sighting = of_job(Kind::kJobSlow, running, running.account->attempt.start);
  sighting.notice.severity = NoticeSeverity::kInfo;
  sighting.notice.summary = fmt::format(
      "{} runs at {:.0f}% of its usual speed; look for a slow node or a starved data loader.",
      job_phrase(sighting.notice), 100 * speed_ratio);
  return sighting;
}

Sighting ConditionSighter::idle(const RunningAttempt& running,
                                const share::IdlePeriod& period) const {
  Sighting sighting = of_job(Kind::kJobIdle, running, period.range.from);
  Notice& notice = sighting.notice;
  notice.time = period.range.from;
  set_loss(notice, running, now_ - notice.time);
  notice.summary = fmt::format(
      "{} has {} for {}; end it if it no longer needs them.", job_phrase(notice),
      period.cause == share::Idleness::kLowUtilization ? "barely used its GPUs"
                                                       : "held its GPUs without a new step",
      duration_phrase(now_ - notice.time));
  return sighting;
}

bool ConditionSighter::is_heading_for_limit(const RunningAttempt& running) const {
  const goodput::Attempt& attempt = running.account->attempt;
  const std::optional<double> pace_s = running.slicer.pace();
  if (!attempt.descriptors.time_limit_s || !pace_s) {
    return false;
  }
  const Time limit = limit_of(attempt);
  const std::optional<double> total_steps = attempt.descriptors.total_steps;
  const bool will_finish =
      total_steps && (*total_steps - static_cast<double>(running.last_step)) * *pace_s <=
                         to_seconds(limit - running.slicer.last_mark());
  return !will_finish && now_ < limit &&
         limit - now_ <= std::min(kLongestLimitWarning, (limit - attempt.start) / 4);
}

std::optional<Sighting> ConditionSighter::near_limit(const RunningAttempt& running,
                                                     std::span<const Time> checkpoints) const {
  const goodput::Attempt& attempt = running.account->attempt;
  const Time limit = limit_of(attempt);
  const Time saved = checkpoints.empty() ? attempt.start : checkpoints[0];
  const Duration interval = saved - (checkpoints.size() > 1 ? checkpoints[1] : attempt.start);
  // Checkpoints are expected to keep their interval, unless one is well overdue.
  const bool is_regular = interval > Duration::zero() && now_ - saved < interval + interval / 2;
  const Duration unsaved = is_regular ? (limit - saved) % interval : limit - saved;
  if (unsaved < kLeastUnsavedWork) {
    return std::nullopt;
  }
  Sighting sighting = of_job(Kind::kJobNearLimit, running, attempt.start);
  Notice& notice = sighting.notice;
  set_loss(notice, running, unsaved);
  notice.summary = fmt::format(
      "{} reaches its time limit in {}, with {} of work {}; save just before then, or ask for more "
      "time.",
      job_phrase(notice), duration_phrase(limit - now_), duration_phrase(unsaved),
      checkpoints.empty() ? "and no checkpoint reported" : "unsaved");
  return sighting;
}

Sighting ConditionSighter::lemon(const reliability::NodeAssessment& node, Time last_failure) const {
  Sighting sighting = sighting_of(Kind::kNodeLemon, node.node, {});
  Notice& notice = sighting.notice;
  sighting.evidence = notice.time = last_failure;
  notice.node = node.node;
  notice.rack = node.status.rack;
  notice.gpu_hours = node.waste.gpu_hours();
  notice.money = node.waste.money;
  const std::string finding =
      node.verdict.is_lemon
          ? fmt::format("has failed {} times, far more than its peers; drain it and {}",
                        node.exposure.failures,
                        node.suspect_gpu.empty() ? "send it for repair"
                                                 : "replace GPU " + shown(node.suspect_gpu))
          : "kills far more jobs than its peers; drain it and run diagnostics";
  notice.summary = fmt::format("Node {} in {} {}.", shown(node.node), shown(cluster_), finding);
  return sighting;
}

std::optional<Sighting> ConditionSighter::board(const power::BoardLoad& load,
                                                double peak_watts) const {
  if (!(load.limit_watts > 0.) || peak_watts <= kBoardLoadRatio * *load.limit_watts) {
    return std::nullopt;
  }
  Sighting sighting = sighting_of(Kind::kBoardNearLimit, load.board, {});
  Notice& notice = sighting.notice;
  sighting.evidence = notice.time = load.last_reading;
  notice.severity = NoticeSeverity::kCritical;
  notice.board = load.board;
  notice.summary = fmt::format(
      "Board {} in {} reached {:.0f}% of its limit of {:.0f} kW; cap its GPUs' power, or start no "
      "more jobs there.",
      shown(load.board), shown(cluster_), 100 * peak_watts / *load.limit_watts,
      *load.limit_watts / 1000);
  return sighting;
}

std::optional<Sighting> ConditionSighter::budget(const std::string& team,
                                                 const share::BudgetStatus& status) const {
  if (!status.drawdown || !status.drawdown->runs_out) {
    return std::nullopt;
  }
  const TimeRange period = status.drawdown->period;
  const Duration left = *status.drawdown->runs_out - now_;
  if (left > (period.to - period.from) / kPartsOfBudgetPeriod) {
    return std::nullopt;
  }
  Sighting sighting = sighting_of(Kind::kBudgetRunningOut, team, period.from);
  Notice& notice = sighting.notice;
  sighting.signs.clear();  // Each period has a notice of its own.
  notice.team = team;
  notice.gpu_hours = status.drawdown->spent_gpu_hours;
  notice.summary = fmt::format(
      "Team {} has used {:.0f} of its {:.0f} GPU-hours for the {} in {}{}; put off what can wait, "
      "or ask for more.",
      shown(team), *notice.gpu_hours, *status.budget.gpu_hours, name_of(status.budget.period),
      shown(cluster_),
      left > Duration::zero() ? ", and will run out in " + duration_phrase(left) : "");
  return sighting;
}

}  // namespace fleetpulse::notices
