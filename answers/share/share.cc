#include "answers/share/share.h"

#include <algorithm>
#include <future>
#include <map>
#include <utility>

#include "answers/activity/gpus_now.h"
#include "answers/activity/usage.h"
#include "answers/goodput/ledgers.h"
#include "models/goodput/running_attempt.h"
#include "models/share/period.h"

namespace fleetpulse::answers {
namespace {

using state::Snapshot;

Time last_instant(TimeRange range, Time now) {
  return std::min(range.to - Duration{1}, now);
}

/// Reads back to the start of every budget's period, so that what is spent of each is known.
share::Usage usage_with_waits(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                              const std::vector<share::WaitingJob>& waiting) {
  const Time last = last_instant(range, snapshot.now);
  const Time from = std::min(range.from, share::earliest_period_start(*snapshot.site, last));
  share::Usage usage = usage_of(snapshot, cluster, {from, range.to}, {range.from});
  usage.add_waits(waiting, *snapshot.site, cluster);
  return usage;
}

/// One cluster's waits, priorities and squatters in a range, by the team that jobs name.
class AttemptTally {
 public:
  AttemptTally(const Snapshot& snapshot, const std::string& cluster, TimeRange range)
      : snapshot_(snapshot),
        cluster_(cluster),
        range_(range),
        finder_(snapshot, cluster),
        has_samples_(has_samples(snapshot, cluster)) {
    for (const Budget& budget : snapshot.site->budgets) {
      budget_dates_.push_back(budget.from.value_or(kDistantPast));
    }
    std::ranges::sort(budget_dates_);
    budget_dates_.erase(std::ranges::unique(budget_dates_).begin(), budget_dates_.end());
    visit_outlines(snapshot, cluster, range, std::bind_front(&AttemptTally::add_outline, this),
                   std::bind_front(&AttemptTally::add_whole, this));
  }

  /// Call it once.
  void add_to(ShareReport& report, const share::BudgetTree& tree) {
    for (; !teams_.empty(); teams_.erase(teams_.begin())) {
      auto& [key, sums] = *teams_.begin();
      for (const auto& [priority, allocated] : sums.outlined_by_priority) {
        const double gpu_hours = goodput::to_gpu_hours(allocated);
        sums.figures.add_attempt(
            {.priority = priority},
            {.gpu_hours = gpu_hours, .squatting = {.unknown_gpu_hours = gpu_hours}});
      }
      report.by_team.add_attempts(tree, tree.place(key.first, key.second), sums.figures);
    }
    std::ranges::move(squatters_, std::back_inserter(report.squatters));
  }

 private:
  struct Sums {
    share::TeamFigures figures;
    /// In integers, since outlines come in no fixed order.
    std::map<std::string, goodput::GpuTime> outlined_by_priority;
  };
  /// By team and the latest date of any budget, since a budget may move a team in the tree.
  using SumsByTeam = std::map<std::pair<std::string, Time>, Sums>;

  Sums& sums_of(std::string_view team, Time time) {
    const Time date = *std::prev(std::ranges::upper_bound(budget_dates_, time));
    if (latest_ == nullptr || latest_->first.second != date || latest_->first.first != team) {
      latest_ = &*teams_.try_emplace({std::string{team}, date}).first;
    }
    return latest_->second;
  }

  /// An attempt without marks or samples cannot be judged idle, so its outline is enough.
  bool add_outline(std::string_view team, const state::AttemptOutline& outline) {
    if (outline.is_only_wait) {
      if (outline.end <= range_.to) {
        sums_of(team, outline.end).figures.unstarted_waits_s.push_back(to_seconds(*outline.waited));
      }
      return true;
    }
    if (has_samples_ || outline.has_marks || outline.is_resized) {
      return false;
    }
    const Duration held =
        std::min({outline.end, range_.to, snapshot_.now}) - std::max(outline.start(), range_.from);
    const goodput::GpuTime allocated = goodput::gpu_time(outline.gpus, std::max(held, Duration{0}));
    const bool has_wait = outline.waited && range_.contains(outline.start());
    if (allocated > 0 || has_wait) {
      Sums& sums = sums_of(team, std::min(outline.end, last_instant(range_, snapshot_.now)));
      sums.outlined_by_priority[outline.priority] += allocated;
      if (has_wait) {
        sums.figures.waits_s[from_name<share::Kind>(outline.kind).value_or(share::Kind::kOther)]
            .push_back(to_seconds(*outline.waited));
      }
    }
    return true;
  }

  void add_whole(std::string_view job, const goodput::Attempt& attempt) {
    const goodput::RunningAttempt* const running = attempt.end ? nullptr : finder_.running(job);
    // When the attempt ended or fell silent for good, or else now.
    const Time until =
        std::min(snapshot_.now, running != nullptr ? running->silent_from(snapshot_.site->rules)
                                                   : attempt.end_time());
    share::IdlePeriodReader reader{{attempt.start, until}, attempt.completed(), *snapshot_.site};
    if (const std::optional sampled = diagnose(snapshot_, cluster_, job, attempt, until)) {
      reader.read(*sampled);
    }
    if (attempt.has_marks()) {
      read_back_from(snapshot_, cluster_, job, until,
                     [&](const JobEvent& event) { return reader.read(event); });
    }
    const share::AttemptUse use = share::use_of(attempt, reader, range_, snapshot_.now);
    if (use.gpu_hours <= 0 && !use.wait_s) {
      return;
    }
    const Descriptors& its = attempt.descriptors;
    sums_of(its.team, std::min(until, last_instant(range_, snapshot_.now)))
        .figures.add_attempt(its, use);
    if (use.idle_period) {
      squatters_.push_back({cluster_, std::string{job}, its.team, its.user,
                            attempt.sizes.back().gpus, *use.idle_period, use.squatting.gpus_now > 0,
                            use.squatting.wasted_gpu_hours});
    }
  }

  const Snapshot& snapshot_;
  const std::string& cluster_;
  const TimeRange range_;
  const JobFinder finder_;
  const bool has_samples_;
  std::vector<Time> budget_dates_{kDistantPast};
  SumsByTeam teams_;
  SumsByTeam::value_type* latest_ = nullptr;
  std::vector<Squatter> squatters_;
};

}  // namespace

ShareReader::ShareReader(const Snapshot& snapshot, std::string cluster, TimeRange range)
    : snapshot_(snapshot),
      cluster_(std::move(cluster)),
      waiting_(waiting_jobs(snapshot, cluster_)),
      usage_(usage_with_waits(snapshot, cluster_, range, waiting_)),
      tree_(snapshot.site->budgets, cluster_, snapshot.site->share.default_weight, usage_.teams()) {
}

void ShareReader::add_hours(TimeRange range, ShareReport& report) const {
  const Site& site = *snapshot_.site;
  share::TeamReport& by_team = report.by_team;
  by_team.add_balances(tree_, usage_.ledger(tree_, site.share.half_life, range).totals());

  const Time last = last_instant(range, snapshot_.now);
  const TimeRange periods{share::earliest_period_start(site, last), range.to};
  by_team.add_budgets(cluster_, usage_.ledger(tree_, site.share.half_life, periods),
                      usage_.known().from, last);
  by_team.add_members(tree_, usage_.teams(), last);

  const share::Usage::Supply supply = usage_.supply(range);
  const bool any_waits =
      supply.waited_gpu_hours > 0 || (last == snapshot_.now && !waiting_.empty());
  report.clusters.push_back({cluster_, tree_.has_budgets(), supply,
                             supply.allocated_gpu_hours > 0 && !any_waits, tree_.teams_left_out()});
}

void ShareReader::add_attempts(TimeRange range, ShareReport& report) const {
  AttemptTally{snapshot_, cluster_, range}.add_to(report, tree_);
}

ShareReport share_report(const Snapshot& snapshot, const Selection& selection) {
  ShareReport report;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    std::future tree = std::async(std::launch::async, [&] {
      const ShareReader reader{snapshot, cluster, selection.range};
      reader.add_hours(selection.range, report);
      return reader.tree();
    });
    AttemptTally attempts{snapshot, cluster, selection.range};
    attempts.add_to(report, tree.get());
  }
  report.squatter_count = report.squatters.size();
  keep_greatest(report.squatters, selection.limit, &Squatter::wasted_gpu_hours);
  return report;
}

}  // namespace fleetpulse::answers
