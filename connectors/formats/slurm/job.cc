#include "connectors/formats/slurm/job.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

/// What Slurm calls a job that nobody named, and scripts' names that say as little.
constexpr auto kGenericNames =
    names("", "(null)", "allocation", "interactive", "wrap", "sbatch", "srun", "bash", "sh", "zsh",
          "csh", "tcsh", "fish", "python", "python3", "torchrun", "job", "job.sh", "run.sh",
          "script.sh", "submit.sh", "test");

/// Empty where the name does not tell one piece of work from another.
std::string workload_of(const SlurmJob& job) {
  if (std::ranges::find(kGenericNames, job.name) != kGenericNames.end()) {
    return {};
  }
  std::string workload;
  for (const std::string_view owner : {job.account, job.user}) {
    workload.append(owner).append(owner.empty() ? "" : "/");
  }
  return to_valid_utf8(workload.append(job.name), kMaxNameBytes);
}

SkipReason why_no_gpus(const SlurmJob& job) {
  const bool looks_untracked =
      job.requested.count > 0 ||
      absl::AsciiStrToLower(std::string{job.partition}).find("gpu") != std::string::npos;
  return looks_untracked ? SkipReason::kUntrackedGpus : SkipReason::kNoGpus;
}

Draft& identify(Draft& draft, const SlurmJob& job) {
  return draft.text(Field::kCluster, job.cluster).text(Field::kJob, job.id);
}

Draft& describe(Draft& draft, const SlurmJob& job, const Gpus& gpus) {
  return identify(draft, job)
      .number(Field::kGpus, gpus.count)
      .text(Field::kHardware, gpus.type)
      .text(Field::kWorkload, workload_of(job))
      .text(Field::kUser, job.user)
      .text(Field::kTeam, job.account)
      .text(Field::kPriority, job.qos)
      .number(Field::kTimeLimit, job.time_limit_s > 0 ? job.time_limit_s : std::nullopt);
}

std::string reason_of(const SlurmJob& job, const SlurmState& state) {
  std::string_view signal = job.exit_code;
  const std::string_view status = take_until(signal, ':');
  if (state.end != EndState::kFailed || signal.empty() || job.exit_code == "0:0") {
    return std::string{state.reason};
  }
  return signal == "0" ? "exit code " + std::string{status} : "signal " + std::string{signal};
}

std::string_view failed_node_of(const SlurmJob& job, const SlurmState& state) {
  const std::string_view nodes = job.nodes.value_or("");
  const bool had_one_node = nodes.find_first_of(",[") == std::string_view::npos;
  return job.failed_node.empty() && state.end == EndState::kNodeFail && had_one_node
             ? nodes
             : job.failed_node;
}

}  // namespace

void report_waiting(const SlurmJob& job, Output& output) {
  const Gpus& wanted = job.requested.count > 0 ? job.requested : job.allocated;
  if (wanted.count == 0) {
    output.skip(SkipReason::kNeverRan);
    return;
  }
  Draft draft{"job.submitted", job.waiting_since};
  output.emit(describe(draft, job, wanted));
}

void report_running(const SlurmJob& job, Output& output) {
  if (job.allocated.count == 0) {
    output.skip(why_no_gpus(job));
    return;
  }
  Draft draft{"job.started", job.start};
  output.emit(describe(draft, job, job.allocated).text(Field::kNodes, job.nodes.value_or("")));
}

void report_finished(const SlurmJob& job, Time end, const SlurmState& state, Output& output) {
  const bool ran = job.start && job.start != end && job.nodes != "";
  if (job.allocated.count == 0 && (ran || job.requested.count == 0)) {
    output.skip(ran ? why_no_gpus(job) : SkipReason::kNeverRan);
    return;
  }
  // Without `started` this is no attempt. It still ends a wait, or a start in the same second.
  Draft draft{"job.ended", end};
  draft.text(Field::kState, name_of(state.end)).text(Field::kReason, reason_of(job, state));
  if (ran) {
    // A requeue renews the times of submission before the attempt's end is reported.
    const bool waited_for_this = job.waiting_since <= job.start;
    describe(draft, job, job.allocated)
        .text(Field::kNodes, job.nodes.value_or(""))
        .text(Field::kNode, failed_node_of(job, state))
        .time(Field::kStarted, job.start)
        .time(Field::kSubmitted, waited_for_this ? job.waiting_since : std::nullopt);
  }
  output.emit(identify(draft, job));
}

}  // namespace fleetpulse::formats
