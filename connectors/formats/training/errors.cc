// Why a trainer died. Events get only the words of these tables: an error's own text can hold a
// command line or an environment.

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"
#include "events/error_details.h"

namespace fleetpulse::formats {
namespace {

using enum JobError;

struct KnownError {
  std::string_view wording;
  JobError error;
  std::string_view detail = {};
};

constexpr auto kErrors = std::to_array<KnownError>({
    {"CUDA out of memory", kCudaOom},
    {"HIP out of memory", kCudaOom},
    {"CUDA error: out of memory", kCudaOom},
    {"CUBLAS_STATUS_ALLOC_FAILED", kCudaOom},
    {"Cuda failure 2 'out of memory'", kCudaOom},
    {"Cuda failure 'out of memory'", kCudaOom},
    {"[CUDA]: out of memory", kCudaOom},
    {"[HIP]: out of memory", kCudaOom},
    {"CUDA_ERROR_OUT_OF_MEMORY", kCudaOom},
    {"Failed to CUDA calloc", kCudaOom},
    {"Failed to CUDA malloc", kCudaOom},
    {"RESOURCE_EXHAUSTED: Out of memory", kCudaOom},
    {"uncorrectable ECC error encountered", kGpuError, "uncorrectable ECC error"},
    {"uncorrectable NVLink error", kGpuError, "uncorrectable NVLink error"},
    {"unspecified launch failure", kGpuError, "unspecified launch failure"},
    {"an illegal memory access", kGpuError, "illegal memory access"},
    {"device-side assert triggered", kGpuError, kDeviceSideAssert},
    {"Invalid access of peer GPU memory", kGpuError, "invalid access of peer GPU memory"},
    {"busy or unavailable", kGpuError, "device busy or unavailable"},
    {"found NaN in local", kNanLoss},
    {"found Inf in local", kNanLoss},
    {"Unexpected result nan", kNanLoss},
    {"Loss is nan", kNanLoss},
    {"Loss is NaN", kNanLoss},
    {"loss is nan", kNanLoss},
    {"loss is NaN", kNanLoss},
    {"Loss is not finite", kNanLoss},
    {"NaN loss", kNanLoss},
    {"loss scale already at minimum", kNanLoss, "loss scale at its minimum"},
    {"No space left on device", kStorage, "no space left on device"},
    {"Disk quota exceeded", kStorage, "disk quota exceeded"},
    {"Stale file handle", kStorage, "stale file handle"},
    {"Input/output error", kStorage, "input/output error"},
    {"Read-only file system", kStorage, "read-only file system"},
    {"[Errno 107]", kStorage, "transport endpoint is not connected"},
    {"[Errno 108]", kStorage, "transport endpoint shut down"},
    {"PytorchStreamWriter failed writing", kStorage, "a checkpoint could not be written"},
    {". unexpected pos ", kStorage, "a checkpoint could not be written"},
    {"oom_kill event", kOther, kHostOutOfMemory},
    {"oom-kill event", kOther, kHostOutOfMemory},
    {"collective operation timeout", kNcclTimeout},
    {"watchdog got stuck", kNcclTimeout},
    {"NCCL operations have failed or timed out", kNcclTimeout},
    {"NET/IB: Got completion", kNcclError, "InfiniBand completion error"},
    {"NET/IB : Got completion", kNcclError, "InfiniBand completion error"},
    {"ncclSystemError", kNcclError, "system error"},
    {"ncclRemoteError", kNcclError, "remote error"},
    {"ncclInternalError", kNcclError, "internal error"},
    {"ncclUnhandledCudaError", kNcclError, "unhandled CUDA error"},
});

Draft& describe(Draft& draft, JobError error, std::string_view detail) {
  return draft.text(Field::kError, name_of(error)).text(Field::kReason, detail);
}

/// Every rank repeats an error, and a timeout makes NCCL fail on the ranks that remain.
bool is_news(JobError error, std::optional<JobError> known) {
  return !known || (error < *known && (error != kNcclError || known != kNcclTimeout));
}

void note_error(const TrainerLine& line, JobError error, std::string_view detail) {
  TrainerMemory& memory = line.memory;
  // Slurm tells of the kernel's kill last, after the errors that followed from it.
  if (is_news(error, memory.error) ||
      (detail == kHostOutOfMemory && memory.error_detail != detail)) {
    memory.error = error;
    memory.error_detail = detail;
    memory.error_awaits_time = true;
  }
}

/// Whether the program says that it goes on. NCCL calls even its fatal errors warnings.
bool is_warning(std::string_view text, std::string_view wording) {
  constexpr auto kLevels =
      std::to_array<std::string_view>({"WARN", "Warning", "warning", "[W", " W "});
  constexpr auto kRemedies =
      std::to_array<std::string_view>({"skipping", "Skipping", "retrying", "Retrying"});
  const std::string_view head = text.substr(0, text.find(wording));
  return (std::ranges::any_of(kLevels, [&](auto level) { return mentions(head, level); }) &&
          !mentions(head, "NCCL WARN")) ||
         std::ranges::any_of(kRemedies, [&](auto remedy) { return mentions(text, remedy); });
}

void read_error(const TrainerLine& line) {
  const auto* known = std::ranges::find_if(
      kErrors, [&](const KnownError& each) { return mentions(line.text, each.wording); });
  const bool is_survivable = known->error == kNanLoss || known->error == kStorage;
  if (!is_survivable || !is_warning(line.text, known->wording)) {
    note_error(line, known->error, known->detail);
  }
}

/// What one node's torchrun has printed under "Root Cause (first observed failure)".
struct RootCause {
  std::optional<Time> time;
  std::string host;
  std::optional<double> rank;
};

/// By writer, since the reports of several nodes interleave.
using RootCauses = std::map<std::string, RootCause>;

/// The envelope's pod or host, and the task or host that `srun --label` or pdsh puts first.
std::string writer_of(const TrainerLine& line) {
  std::string_view text = trim(line.text);
  const std::string_view label = take_word(text);
  return std::string{line.pod.empty() ? line.host : line.pod} + ' ' +
         std::string{label.ends_with(':') ? label : ""};
}

void read_root_cause(const TrainerLine& line) {
  constexpr std::size_t kMaxWriters = 4096;
  if (auto& causes = line.recall<RootCauses>(); causes.size() < kMaxWriters) {
    causes[writer_of(line)] = {};
  }
}

/// Null for a line about one of the other failures, which are listed in the same way.
RootCause* root_cause_of(const TrainerLine& line) {
  auto& causes = line.recall<RootCauses>();
  const auto found = causes.find(writer_of(line));
  return found == causes.end() ? nullptr : &found->second;
}

void read_failure_time(const TrainerLine& line) {
  if (RootCause* cause = root_cause_of(line)) {
    cause->time = time_in(line.rest, line.output.options().time_zone);
  }
}

/// In a pod, torchrun knows only the pod's name.
void read_failure_host(const TrainerLine& line) {
  if (RootCause* cause = root_cause_of(line)) {
    std::string_view rest = line.rest;
    const std::string_view host = take_word(rest);
    cause->host = !line.pod.empty() || host.starts_with("localhost") ? line.host : host;
  }
}

void read_failure_rank(const TrainerLine& line) {
  if (RootCause* cause = root_cause_of(line)) {
    cause->rank = number_after(line.rest, "");
  }
}

/// A negative exit code is a signal. A rank that got SIGTERM was stopped, and did not fail.
/// One that aborted after a timeout was waiting for another, so it is not named.
void emit_failure(const TrainerLine& line, const RootCause& cause) {
  constexpr std::int64_t kSigabrt = 6;
  constexpr std::int64_t kSigterm = 15;
  TrainerMemory& memory = line.memory;
  std::string_view rest = trim(line.rest);
  const bool is_signal = take_prefix(rest, "-");
  const auto code = take_count(rest);
  // The report gives whole seconds, so it can seem to come before the last step.
  const auto time = std::max(cause.time ? cause.time : line.time, memory.step_time);
  memory.clock = std::max(memory.clock, time);
  if (!code || !time || line.job.empty() || (is_signal && code == kSigterm)) {
    return;
  }
  Draft draft{"job.error", std::nullopt};
  describe(draft, kOther, (is_signal ? "signal " : "exit code ") + std::to_string(*code));
  if (!is_signal || code != kSigabrt || memory.error != kNcclTimeout) {
    draft.number(Field::kRank, cause.rank).text(Field::kNode, cause.host);
  }
  line.emit(draft, time);
}

void read_exit_code(const TrainerLine& line) {
  if (const auto cause = line.recall<RootCauses>().extract(writer_of(line))) {
    emit_failure(line, cause.mapped());
  }
}

/// Where each line is its own message, the report cannot be put together, and this stands in.
void read_failed_worker(const TrainerLine& line) {
  if (line.output.options().record && !line.pod.empty()) {
    emit_failure(line, {.host = std::string{line.host}});
  }
}

constexpr auto kLauncherLines = std::to_array<LinePattern>({
    {"Root Cause (first observed failure)", "", read_root_cause},
    {"time      :", "", read_failure_time},
    {"host      :", "", read_failure_host},
    {"rank      :", "", read_failure_rank},
    {"exitcode  :", "", read_exit_code},
    {"failed (exitcode:", "local_rank:", read_failed_worker},
    {"*** JOB ", " AT "},
    {"*** STEP ", " AT "},
    {" NCCL INFO ", ""},
    {"Traceback (most recent call last)", ""},
});

constexpr auto kErrorPatterns = [] {
  std::array<LinePattern, kErrors.size() + kLauncherLines.size()> lines{};
  const auto end = std::ranges::transform(kErrors, lines.begin(), [](const KnownError& each) {
    return LinePattern{each.wording, "", read_error};
  });
  std::ranges::copy(kLauncherLines, end.out);
  return lines;
}();

}  // namespace

constinit const std::span<const LinePattern> kErrorLines{kErrorPatterns};

void note_nan_loss(const TrainerLine& line, std::string_view label) {
  std::string_view value = line.text;
  if (take_through(value, label)) {
    take_any(value, " '\"");
    if (value.starts_with("nan") || value.starts_with("NaN")) {
      note_error(line, kNanLoss, "");
    }
  } else if (number_after(line.text, "number of nan iterations:") > 0) {
    // Megatron leaves the loss out only when it skipped every step since its last line.
    note_error(line, kNanLoss, "");
  }
}

void date_pending_error(const TrainerLine& line) {
  TrainerMemory& memory = line.memory;
  // Any program can run out of space, so such a line without a job is no mistake.
  if (memory.error_awaits_time && memory.clock && !line.job.empty()) {
    memory.error_awaits_time = false;
    Draft draft{"job.error", std::nullopt};
    line.emit(describe(draft, *memory.error, memory.error_detail), memory.clock);
  }
}

}  // namespace fleetpulse::formats
