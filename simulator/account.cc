#include "simulator/account.h"

#include <utility>

namespace fleetpulse::simulator {

void Account::open_attempt(Time now, std::int64_t gpus) {
  gpus_ = static_cast<double>(gpus);
  started_ = now;
  booked_until_ = now;
  gpu_hours_ = {};
  attempt_has_marks_ = false;
}

void Account::change_job() {
  job_has_marks_ = false;
  job_has_checkpoint_ = false;
}

void Account::resumed(Time now) {
  gpu_hours_[attempt_has_marks_ ? Bucket::kRecovery : Bucket::kStartup] += take_until(now);
  attempt_has_marks_ = true;
  job_has_marks_ = true;
  lose_unsaved();
}

void Account::trained(Time now, Duration stall, double degraded_gpu_hours) {
  const double useful = take_until(now) - gpu_hours(stall) - degraded_gpu_hours;
  gpu_hours_[Bucket::kStalled] += gpu_hours(stall);
  gpu_hours_[Bucket::kDegraded] += degraded_gpu_hours;
  gpu_hours_[Bucket::kProductive] += useful;
  unsaved_gpu_hours_ += useful;
}

void Account::checkpointed(Duration blocked) {
  block(Bucket::kCheckpoint, blocked);
  unsaved_gpu_hours_ = 0;
  job_has_checkpoint_ = true;
}

void Account::paused(Duration blocked) {
  block(Bucket::kPaused, blocked);
}

void Account::close_attempt(Time now, bool completed, bool interrupted, ClusterTruth& truth) {
  Bucket rest = interrupted ? Bucket::kRecovery : Bucket::kShutdown;
  if (!attempt_has_marks_) {
    rest = job_has_marks_ && !completed ? Bucket::kStartup : Bucket::kUnreported;
  }
  gpu_hours_[rest] += take_until(now);
  // A job that never checkpoints may save its work another way, so only a resume makes it lost.
  if (!completed && job_has_checkpoint_) {
    lose_unsaved();
  }

  ++truth.attempts;
  truth.allocated_gpu_hours += gpu_hours(now - started_);
  for (const Bucket bucket : all_values<Bucket>()) {
    truth.gpu_hours[bucket] += gpu_hours_[bucket];
  }
}

void Account::block(Bucket bucket, Duration blocked) {
  gpu_hours_[bucket] += gpu_hours(blocked);
  booked_until_ += blocked;
}

double Account::take_until(Time now) {
  return gpu_hours(now - std::exchange(booked_until_, now));
}

void Account::lose_unsaved() {
  gpu_hours_[Bucket::kProductive] -= unsaved_gpu_hours_;
  gpu_hours_[Bucket::kLost] += std::exchange(unsaved_gpu_hours_, 0);
}

}  // namespace fleetpulse::simulator
