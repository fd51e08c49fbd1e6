#include "simulator/truth.h"

namespace fleetpulse::simulator {

ActivityTruth& ActivityTruth::operator+=(const ActivityTruth& other) {
  busy_gpu_hours += other.busy_gpu_hours;
  idle_gpu_hours += other.idle_gpu_hours;
  energy_kwh += other.energy_kwh;
  unheld_gpu_hours += other.unheld_gpu_hours;
  for (const auto list :
       {&ActivityTruth::hangs, &ActivityTruth::idle_jobs, &ActivityTruth::half_used_jobs}) {
    (this->*list).insert((this->*list).end(), (other.*list).begin(), (other.*list).end());
  }
  return *this;
}

ClusterTruth Truth::total() const {
  ClusterTruth sum;
  for (const auto& [name, part] : clusters) {
    sum.allocated_gpu_hours += part.allocated_gpu_hours;
    for (const Bucket bucket : all_values<Bucket>()) {
      sum.gpu_hours[bucket] += part.gpu_hours[bucket];
    }
    sum.queued_gpu_hours += part.queued_gpu_hours;
    sum.attempts += part.attempts;
    sum.interruptions += part.interruptions;
    sum.infrastructure_interruptions += part.infrastructure_interruptions;
    sum.local_interruptions += part.local_interruptions;
    sum.planned_interruptions += part.planned_interruptions;
    for (const auto& [cause, count] : part.interruptions_by_cause) {
      sum.interruptions_by_cause[cause] += count;
    }
    sum.faults += part.faults;
    sum.fatal_faults += part.fatal_faults;
    sum.repairs += part.repairs;
    sum.repair_hours += part.repair_hours;
    sum.nodes += part.nodes;
    sum.activity += part.activity;
    sum.bad_nodes.insert(sum.bad_nodes.end(), part.bad_nodes.begin(), part.bad_nodes.end());
  }
  return sum;
}

}  // namespace fleetpulse::simulator
