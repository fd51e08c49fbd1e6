#include "answers/goodput/job_mix.h"

#include "answers/goodput/ledgers.h"
#include "answers/share/cluster_history.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {

goodput::JobMix job_mix(const state::Snapshot& snapshot, const Selection& selection,
                        const std::optional<std::string>& only_job) {
  const TimeRange range = selection.range;
  goodput::JobMix mix{range};
  goodput::Attempt outlined{.sizes = {{}}, .end = goodput::Ending{}};
  const auto add_outline = [&](state::Name, const state::AttemptOutline& outline) {
    if (outline.is_only_wait) {
      mix.add(goodput::Wait{outline.end - *outline.waited, outline.end});
    } else if (!outline.is_resized) {
      outlined.start = outline.start();
      outlined.waiting_since =
          outline.waited ? std::optional{outlined.start - *outline.waited} : std::nullopt;
      outlined.sizes.front() = {outlined.start, outline.gpus};
      outlined.end->stop.time = outline.end;
      outlined.end->state = outline.state;
      mix.add(outlined, state::size_band_of(outlined), outline.end);
    }
    return !outline.is_resized;
  };
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const JobFinder finder{snapshot, cluster};
    const auto add_attempt = [&](std::string_view job, const goodput::Attempt& attempt) {
      const goodput::RunningAttempt* const running = attempt.end ? nullptr : finder.running(job);
      mix.add(attempt, state::size_band_of(attempt),
              running != nullptr ? running->accrues_until(snapshot.now, snapshot.site->rules)
                                 : attempt.end_time());
    };
    if (!only_job) {
      visit_outlines(snapshot, cluster, range, add_outline, add_attempt);
      continue;
    }
    if (!state::is_name(*only_job)) {
      continue;
    }
    const StoredJob job = finder.load(*only_job);
    for (const auto& account : job.accounts) {
      add_attempt(*only_job, account->attempt);
    }
    for (const goodput::Wait& wait : state::load_waits(snapshot.store, job.key)) {
      mix.add(wait);
    }
  }
  return mix;
}

}  // namespace fleetpulse::answers
