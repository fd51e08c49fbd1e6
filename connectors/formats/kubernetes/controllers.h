#pragma once

// Jobs, JobSets and Kueue's Workloads. They tell what pods cannot: that a job waits before it has
// any pod, why its pods were deleted, and whose it is.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/kubernetes/pod_gpus.h"
#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/kubernetes/pod_runs.h"
#include "events/job_list.h"

namespace fleetpulse::formats {

/// A controller's decision to delete a job's pods.
struct ControllerStop {
  PodEnd end;
  bool requeues = false;  ///< Whether the job then waits to run again.
};

/// What one Job, JobSet or Workload says of its job.
struct Controller {
  std::string job;
  double gpus = 0;
  std::string hardware;
  Ownership ownership;
  std::optional<ListedJob> wait;        ///< Absent unless it is suspended, or is not admitted.
  std::optional<Time> waiting_since;    ///< Absent where it does not say.
  std::optional<TimeRange> first_wait;  ///< Of an admitted Workload that was never evicted.
  std::optional<ControllerStop> stop;
};

bool is_controller(std::string_view kind);

/// Nothing for an object that asks for no GPUs, and for a Job that is part of a JobSet.
std::optional<Controller> read_controller(std::string_view kind, JsonValue object,
                                          const GpuInventory& inventory,
                                          const SourceSettings& source);

/// The latest word of one job's controllers.
class JobControllers {
 public:
  void update(std::string_view kind, Controller controller, bool is_deleted);

  const Controller& job_or_workload() const { return job_ ? *job_ : *workload_; }
  /// `own`, with what it lacks taken from the controllers.
  Ownership complete(Ownership own) const;
  /// Kueue's word comes first, since it says why the job waits.
  std::optional<ListedJob> wait() const;
  /// When the wait began that ended with the creation of a pod at `created`, if that is known.
  std::optional<Time> wait_before(Time created) const;
  /// Why a pod that lived through `life` was deleted, if a controller did it.
  std::optional<ControllerStop> stop_during(TimeRange life) const;

 private:
  std::optional<Controller> job_;
  std::optional<Controller> workload_;
  /// The last few, since a pod's end may be read after its job was resumed and stopped again.
  std::vector<ControllerStop> evictions_;
  std::vector<ControllerStop> suspensions_;
};

}  // namespace fleetpulse::formats
