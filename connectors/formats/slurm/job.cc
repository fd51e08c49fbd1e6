#include "connectors/formats/slurm/job.h"

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// Slurm's default job names, and script names that say as little about the work.
constexpr auto kGenericNames =
    names("", "(null)", "allocation", "interactive", "wrap", "sbatch", "srun", "bash", "sh", "zsh",
          "csh", "tcsh", "fish", "python", "python3", "torchrun", "job", "job.sh", "run.sh",
          "script.sh", "submit.sh", "test");

/// Empty if the job's name is too generic to identify the work.
std::string workload_of(const SlurmJob& job) {
  if (is_one_of(job.name, kGenericNames)) {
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
      job.requested.has_any() || mentions(lower_case(job.partition), "gpu");
  return looks_untracked ? SkipReason::kUntrackedGpus : SkipReason::kNoGpus;
}

/// The number of GPUs. Nothing for shards or MPS units on a node whose sinfo row was not seen.
std::optional<double> count_of(const SlurmJob& job, const Gpus& gpus, Output& output) {
  if (gpus.count > 0) {
    return gpus.count;
  }
  const auto& known = output.memory<SharesPerGpu>().nodes;
  const std::vector<std::string> nodes = known.empty() || output.refuse_more_nodes()
                                             ? std::vector<std::string>{}
                                             : expand_hostlist(job.nodes.value_or("")).names;
  const auto share = gpus.shards > 0 ? &Gpus::shards : &Gpus::mps;
  const auto node = nodes.empty() ? known.end() : known.find(nodes[0]);
  if (node != known.end() && node->second.*share > 0) {
    return gpus.*share / node->second.*share;
  }
  if (!job.nodes || !job.nodes->empty()) {
    output.warn(WarningKind::kAssumption,
                "jobs that hold gres/shard or gres/mps do not say what part of a GPU that is, so "
                "their GPU-hours are left out; to size them, put sinfo's table first in the input");
  }
  return std::nullopt;
}

Draft& describe(Draft& draft, const SlurmJob& job, const Gpus& gpus, Output& output) {
  return draft.text(Field::kCluster, job.cluster)
      .text(Field::kJob, job.id)
      .number(Field::kGpus, count_of(job, gpus, output))
      .text(Field::kHardware, gpus.type)
      .text(Field::kWorkload, workload_of(job))
      .text(Field::kUser, job.user)
      .text(Field::kTeam, job.account)
      .text(Field::kPriority, job.qos)
      .number(Field::kTimeLimit, job.time_limit_s > 0 ? job.time_limit_s : std::nullopt);
}

/// RequeueExit rewrites a failed attempt's row to say REQUEUED, but keeps its exit status. A manual
/// requeue leaves no status, or a signal.
SlurmState unmask_failure(const SlurmJob& job, const SlurmState& state) {
  const bool has_status = job.exit_code.ends_with(":0") && job.exit_code != "0:0";
  const bool is_requeued =
      state.phase == SlurmState::Phase::kFinished && state.reason == "requeued";
  return is_requeued && has_status ? SlurmState{.end = EndState::kFailed} : state;
}

std::string reason_of(const SlurmJob& job, const SlurmState& state) {
  std::string_view signal = job.exit_code;
  const std::string_view status = take_until(signal, ':');
  if (state.end != EndState::kFailed || signal.empty() || job.exit_code == "0:0") {
    return std::string{state.reason};
  }
  return signal == "0" ? "exit code " + std::string{status} : "signal " + std::string{signal};
}

/// A requeue resets the submit time before the attempt's end is reported. Such a time is ignored.
std::optional<Time> waited_since(const SlurmJob& job, std::optional<Time> until) {
  return job.waiting_since <= until ? job.waiting_since : std::nullopt;
}

std::string_view failed_node_of(const SlurmJob& job, const SlurmState& state) {
  const std::string_view nodes = job.nodes.value_or("");
  const bool had_one_node = nodes.find_first_of(",[") == std::string_view::npos;
  return job.failed_node.empty() && state.end == EndState::kNodeFail && had_one_node
             ? nodes
             : job.failed_node;
}

}  // namespace

void SlurmChecks::require(bool is_met, std::string_view field, std::string_view value,
                          std::string_view expected) {
  if (!is_met && !failure) {
    failure = unexpected_value(field, value, expected);
  }
}

Gpus SlurmChecks::tres(std::string_view field, std::string_view value) {
  const std::optional<Gpus> gpus = parse_tres(value);
  require(gpus.has_value(), field, value, "a list such as cpu=96,gres/gpu=8");
  return gpus.value_or(Gpus{});
}

std::optional<LocalTime> SlurmChecks::time(std::string_view field, std::string_view value,
                                           std::string_view zone) {
  const auto parsed = parse_local_time(unless_blank(value), zone);
  if (!parsed && !unless_blank(value).empty()) {
    require(false, field, value,
            fmt::format("a time such as 2026-03-02T10:00:00; {}", kUnixTimeAdvice));
  }
  return parsed;
}

void report_waiting(const SlurmJob& job, Output& output) {
  const Gpus& wanted = job.requested.has_any() ? job.requested : job.allocated;
  if (!wanted.has_any()) {
    output.skip(SkipReason::kNeverRan);
    return;
  }
  Draft draft{"job.submitted", job.waiting_since};
  output.emit(describe(draft, job, wanted, output));
}

void report_running(const SlurmJob& job, Output& output) {
  if (!job.allocated.has_any()) {
    output.skip(why_no_gpus(job));
    return;
  }
  Draft draft{"job.started", job.start};
  output.emit(describe(draft, job, job.allocated, output)
                  .text(Field::kNodes, job.nodes.value_or(""))
                  .text(declared_field("gpu_indices"), job.gpu_indices)
                  .time(Field::kSubmitted, waited_since(job, job.start)));
}

void report_finished(const SlurmJob& job, Time end, const SlurmState& stated, Output& output) {
  const SlurmState state = unmask_failure(job, stated);
  const bool ran = job.start && job.start != end && job.nodes != "";
  if (!job.allocated.has_any() && (ran || !job.requested.has_any())) {
    output.skip(ran ? why_no_gpus(job) : SkipReason::kNeverRan);
    return;
  }
  // Without `started`, the event records no attempt. It still ends the job's wait, or a run that
  // began in the same second.
  Draft draft{"job.ended", end};
  draft.text(Field::kState, name_of(state.end)).text(Field::kReason, reason_of(job, state));
  if (ran) {
    describe(draft, job, job.allocated, output)
        .text(Field::kNodes, job.nodes.value_or(""))
        .text(Field::kNode, failed_node_of(job, state))
        .time(Field::kStarted, job.start)
        .time(Field::kSubmitted, waited_since(job, job.start));
  } else {
    describe(draft, job, job.requested.has_any() ? job.requested : job.allocated, output)
        .time(Field::kSubmitted, waited_since(job, end));
  }
  output.emit(draft);
}

}  // namespace fleetpulse::formats
