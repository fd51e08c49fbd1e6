#include "connectors/formats/csv/job_rows.h"

#include <absl/strings/str_cat.h>
#include <zlib.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/slurm/values.h"

namespace fleetpulse::formats {
namespace {

std::map<std::string, JobState, std::less<>> states_by_word() {
  using enum EndState;
  const std::initializer_list<std::pair<JobState, std::string_view>> words{
      // `Terminated` is a success in Alibaba's traces, where a failure is `Failed`.
      {{kCompleted}, "pass passed success successful succeeded complete done finished terminated"},
      {{kCancelled}, "canceled killed stopped aborted deleted interrupted"},
      {{kFailed}, "fail failure error crashed exit"},
      {{kTimeout}, "timedout deadlineexceeded"},
      {{kOom}, "oomkilled outofmemory"},
      {{kPreempted}, "evicted"},
      {{}, "waiting queued submitted scheduled started active"}};
  std::map<std::string, JobState, std::less<>> states;
  for (auto [state, rest] : words) {
    while (!rest.empty()) {
      states.emplace(take_until(rest, ' '), state);
    }
  }
  for (const EndState end : all_values<EndState>()) {
    states.emplace(fold_heading(name_of(end)), JobState{end});
  }
  return states;
}

}  // namespace

std::optional<JobState> job_state_meant_by(std::string_view word) {
  static const auto states = states_by_word();
  if (const auto found = states.find(fold_heading(word)); found != states.end()) {
    return found->second;
  }
  const auto slurm = parse_job_state(word);
  if (!slurm) {
    return std::nullopt;
  }
  return slurm->phase == SlurmState::Phase::kFinished ? JobState{slurm->end} : JobState{};
}

JobTimes with_start_and_end(JobTimes times, bool states_starts) {
  auto& [submitted, started, ended, wait, run] = times;
  if (!started && !states_starts) {
    if (ended && run) {
      started = std::max(*ended - *run, std::min(submitted.value_or(kDistantPast), *ended));
    } else if (submitted && wait) {
      started = *submitted + *wait;
    } else if (run) {
      // Without its submission the job has an unknown wait, rather than one of zero.
      started = std::exchange(submitted, std::nullopt);
    }
  }
  if (!ended && started && run) {
    ended = *started + *run;
  }
  if (!submitted && started && wait) {
    submitted = *started - *wait;
  }
  return times;
}

std::string JobNamer::name(const CsvRow& row, Time time) {
  uLong checksum = 0;
  for (std::size_t index = 0; index < row.used_cells(); ++index) {
    const std::string cell = std::string{row[index]} + '\n';
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(cell.data()), cell.size());
  }
  const auto seconds = time.time_since_epoch() / std::chrono::seconds{1};
  const std::uint32_t copy = ++rows_alike_[static_cast<std::uint64_t>(seconds) << 32 | checksum];
  return absl::StrCat(seconds, "-", absl::Hex(checksum, absl::kZeroPad8),
                      copy > 1 ? absl::StrCat("-", copy) : "");
}

}  // namespace fleetpulse::formats
