// What the logs of all trainers share: colours, local times, and no word of whose they are.

#include <map>
#include <string>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/format.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/time_parser.h"
#include "connectors/formats/training/trainer_line.h"

namespace fleetpulse::formats {
namespace {

/// A pipe may stay open for ever. Past this many jobs, what is remembered of them is dropped.
constexpr std::size_t kMaxRememberedJobs = 10'000;

TrainerMemory& memory_of(std::string_view job, Output& output) {
  auto& jobs = output.memory<std::map<std::string, TrainerMemory>>();
  if (jobs.size() > kMaxRememberedJobs) {
    jobs.clear();
  }
  return jobs[std::string{job.substr(0, kMaxNameBytes)}];
}

std::string without_colours(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    plain += take_until(text, '\033');
    if (take_prefix(text, "[")) {
      take_any(text, "0123456789;");
      take_prefix(text, "m");
    }
  }
  return plain;
}

/// The first time in a line, such as `2026-03-02 14:20:07,250`.
std::optional<Time> time_in(std::string_view text, std::string_view zone) {
  constexpr std::string_view kShape = "9999-99-99 99:99:99";
  while (!text.empty() && !has_shape(text, kShape)) {
    text.remove_prefix(1);
  }
  if (text.empty()) {
    return std::nullopt;
  }
  std::string_view after = text.substr(kShape.size());
  if (has_shape(after, ".9") || has_shape(after, ",9")) {
    after.remove_prefix(1);
    take_digits(after);
  }
  return parse_time(text.substr(0, text.size() - after.size()), zone);
}

bool claims(std::string_view text) {
  return is_megatron_line(text) || is_torchtitan_line(text);
}

void read(const LogLine& line, Output& output) {
  const std::string text = without_colours(line.text);
  const auto own_time = time_in(text, output.options().time_zone);
  const TrainerLine trainer_line{.text = text,
                                 .job = line.job,
                                 .time = own_time ? output.settle_time(own_time) : line.time,
                                 .memory = memory_of(line.job, output),
                                 .output = output};
  if (is_megatron_line(text)) {
    read_megatron_line(trainer_line);
  } else {
    read_torchtitan_line(trainer_line);
  }
}

}  // namespace

void TrainerLine::emit(Draft& draft) const {
  if (job.empty()) {
    output.reject_field("job",
                        "is missing: a training log does not name its job; give --job, or set the "
                        "source's job or job_field",
                        RejectReason::kMissingField);
  } else if (!time) {
    output.reject_field("time",
                        "is missing: the line has none; pass the log through a shipper that "
                        "dates each line",
                        RejectReason::kMissingField);
  } else {
    memory.time = time;
    output.emit(draft.text(Field::kJob, job).time(Field::kTime, time));
  }
}

const FormatEntry kTrainingFormat{
    .format = Format::kTraining, .claims_log = claims, .read_log = read};

}  // namespace fleetpulse::formats
