#include "events/notices.h"

namespace fleetpulse {

std::string_view hint_of(SkipReason reason) {
  switch (reason) {
    case SkipReason::kNoGpus:
      return "jobs or nodes without GPUs";
    case SkipReason::kUntrackedGpus:
      return "jobs that seem to use GPUs but give no count; Slurm needs gres/gpu in "
             "AccountingStorageTRES, and pods need their claims in the same list";
    case SkipReason::kJobStep:
      return "job steps, which repeat their job's resources; sacct -X leaves them out";
    case SkipReason::kNeverRan:
      return "jobs that never held a node";
    case SkipReason::kUnrelatedLine:
      return "log lines that tell of no GPU fault or training step";
    case SkipReason::kUnrelatedMetric:
      return "metrics that are not read; the source's power settings say which one means watts";
    case SkipReason::kUnrelatedRecord:
      return "records that say nothing of a job, a fault or power";
    case SkipReason::kRepeated:
      return "records that restate what another one tells, such as running totals";
    case SkipReason::kNullReading:
      return "readings without a value, each a gap and not a zero";
    case SkipReason::kInjectedFault:
      return "faults injected for a test, which are left out of failure rates";
    case SkipReason::kErased:
      return "events that were erased, or whose import was undone; an erased event is taken again "
             "with a higher --revision";
  }
  return {};
}

}  // namespace fleetpulse
