#include "state/fold/sweep.h"

#include "state/tables/gpu_samples.h"
#include "state/tables/schema.h"
#include "state/tables/thinning.h"

namespace fleetpulse::state {
namespace {

/// Seeking the next job, node or board takes about as long as reading this many facts.
constexpr std::size_t kFactsPerSeek = 20;

bool may_have_old_events(const JobHead& head, Time horizon) {
  return head.is_running() || (head.is_worth_sealing && head.last_event < horizon);
}

}  // namespace

bool Sweep::start(Time horizon) {
  if (is_under_way() || horizon <= horizon_) {
    return false;
  }
  horizon_ = horizon;
  stage_ = Stage::kJobs;
  return true;
}

std::size_t Sweep::step(Store& store, Name cluster, const SealJob& seal_job,
                        const ThinSamples& thin_samples) {
  const auto advance_in = [&](const auto& table) {
    last_subject_ = subject_after(table, store.view(), cluster, last_subject_);
    if (last_subject_.empty()) {
      stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    }
    return !last_subject_.empty();
  };

  std::size_t facts = kFactsPerSeek;
  if (stage_ == Stage::kJobs && advance_in(kJobHeads) &&
      may_have_old_events(*kJobHeads.get(store.view(), cluster, last_subject_), horizon_)) {
    facts += seal_job(last_subject_, horizon_);
  }
  if (stage_ == Stage::kNodes && advance_in(kNodeEvents)) {
    facts += thin_node_events(store, cluster, last_subject_, horizon_);
  }
  if (stage_ == Stage::kBoards && advance_in(kLastBoardHours)) {
    facts += thin_power_readings(store, cluster, last_subject_, horizon_);
  }
  if (stage_ == Stage::kSampledNodes && (has_samples_left_ || advance_in(kGpuSamples))) {
    const std::size_t read = thin_samples(last_subject_, horizon_);
    has_samples_left_ = read > 0;
    facts += read;
  }
  return facts;
}

}  // namespace fleetpulse::state
