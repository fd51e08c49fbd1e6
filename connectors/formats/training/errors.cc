// The errors that end training. Events carry only the wording of the table below, because an
// error's own text can hold a command line or an environment.

#include <algorithm>
#include <array>
#include <string>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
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

/// Every rank repeats an error, and a timeout makes NCCL fail on the ranks that remain.
bool supersedes(JobError error, std::optional<JobError> known) {
  return !known || (error < *known && (error != kNcclError || known != kNcclTimeout));
}

void note_error(const TrainerLine& line, JobError error, std::string_view detail) {
  TrainerMemory& memory = line.memory;
  // Slurm reports the kernel's out-of-memory kill last, after the errors that it caused.
  if (supersedes(error, memory.error) ||
      (detail == kHostOutOfMemory && memory.error_detail != detail)) {
    memory.error = error;
    memory.error_detail = detail;
    memory.error_awaits_time = true;
  }
}

/// Whether the line says that the program carries on. NCCL logs even fatal errors as warnings.
bool is_warning(std::string_view text, std::string_view wording) {
  const std::string_view head = text.substr(0, text.find(wording));
  return (mentions_any(head, {"WARN", "Warning", "warning", "[W", " W "}) &&
          !mentions(head, "NCCL WARN")) ||
         mentions_any(text, {"skipping", "Skipping", "retrying", "Retrying"});
}

void read_error(const TrainerLine& line) {
  const auto* known = std::ranges::find_if(
      kErrors, [&](const KnownError& each) { return mentions(line.text, each.wording); });
  const bool is_survivable = known->error == kNanLoss || known->error == kStorage;
  if (!is_survivable || !is_warning(line.text, known->wording)) {
    note_error(line, known->error, known->detail);
  }
}

}  // namespace

LinePatterns error_lines() {
  LinePatterns lines(kErrors.size());
  std::ranges::transform(kErrors, lines.begin(), [](const KnownError& each) {
    return LinePattern{each.wording, "", read_error};
  });
  return lines;
}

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
  // Any program can run out of space, so an error line without a job is skipped, not rejected.
  if (memory.error_awaits_time && memory.clock && !line.job.empty()) {
    memory.error_awaits_time = false;
    line.emit_error(*memory.error, memory.error_detail, memory.clock);
  }
}

}  // namespace fleetpulse::formats
