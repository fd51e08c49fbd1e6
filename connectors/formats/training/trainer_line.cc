#include "connectors/formats/training/trainer_line.h"

#include <algorithm>
#include <utility>

#include "base/time_parser.h"
#include "connectors/formats/training/values.h"
#include "events/descriptors.h"

namespace fleetpulse::formats {
namespace {

void reach_step(TrainerMemory& memory, std::optional<double> step, std::optional<Time> time) {
  memory.step = step;
  memory.step_time = time;
  memory.clock = std::max(memory.clock, time);
  memory.blocked = {};
  memory.error.reset();
  memory.error_awaits_time = false;
}

}  // namespace

TrainerLine TrainerLine::dated_by(std::string_view key) const {
  TrainerLine line = *this;
  line.time = output.settle_time(from_unix_time(number_under(rest, key).value_or(0)));
  return line;
}

void TrainerLine::launch(std::optional<double> step) const {
  end_save();
  memory.launch = Launch{step};
  memory.step.reset();
  memory.step_time.reset();
  memory.batch_size = memory.seq_len = memory.total_steps = std::nullopt;
}

void TrainerLine::resume(double step, std::optional<Time> when) const {
  end_save();
  memory.launch.reset();
  reach_step(memory, step, when);
  emit(Draft{"job.resumed", std::nullopt}
           .number(Field::kStep, step)
           .number(Field::kWorldSize, memory.world_size)
           .number(Field::kBatchSize, memory.batch_size)
           .number(Field::kSeqLen, memory.seq_len)
           .number(Field::kTotalSteps, memory.total_steps)
           .text(Field::kUnit, memory.batch_size && memory.seq_len ? "tokens" : ""),
       when);
}

void TrainerLine::progress(const Progress& progress) const {
  const auto& [step, when, pace_s, batch_size, total_steps] = progress;
  if (memory.launch && step && when) {
    if (const auto first_step = memory.launch->step; first_step && memory.clock) {
      resume(std::min(*first_step, *step), std::min(memory.clock, when));
    } else if (pace_s && *step >= 1) {
      resume(*step - 1, *when - clamped_duration(*pace_s));
    } else {
      resume(*step, when);
    }
  }
  // One rank logs a step and another its save, so the two lines come in either order.
  if (memory.save && memory.save->step != step) {
    end_save();
  }
  reach_step(memory, step, when);
  Draft draft{"job.progress", std::nullopt};
  draft.number(Field::kStep, step)
      .number(Field::kTotalSteps, total_steps)
      .number(Field::kBatchSize, batch_size);
  if (batch_size && pace_s > 0) {
    draft.number(Field::kThroughput, *batch_size / *pace_s).text(Field::kUnit, kDefaultUnit);
  }
  emit(draft, when);
}

void TrainerLine::finish_training() const {
  if (memory.step && memory.step_time && memory.step != memory.total_steps) {
    memory.total_steps = memory.step;
    Draft draft{"job.progress", std::nullopt};
    emit(draft.number(Field::kStep, memory.step).number(Field::kTotalSteps, memory.step),
         std::max(time, memory.clock));
  }
}

std::optional<Time> TrainerLine::estimate_time(double seconds) const {
  if (memory.save && memory.save->to) {
    end_save();
  }
  const std::optional<Time> from = memory.step_time ? memory.free_since() : memory.clock;
  return from ? std::max(std::optional{*from + clamped_duration(seconds)}, memory.clock)
              : std::nullopt;
}

void TrainerLine::pause(Duration length, std::optional<Time> end, std::string_view reason) const {
  memory.blocked += length;
  end = end ? end : memory.free_since();
  if (end && length > Duration::zero()) {
    memory.clock = std::max(memory.clock, end);
    Draft draft{"job.paused", std::nullopt};
    emit(draft.number(Field::kDuration, to_seconds(length)).text(Field::kReason, reason), end);
  }
}

void TrainerLine::pause_since_step(std::string_view reason) const {
  if (const auto since = memory.free_since(); since && time > since) {
    pause(*time - *since, time, reason);
  }
}

void TrainerLine::checkpoint(std::optional<double> step, std::optional<Time> when,
                             std::optional<Duration> length) const {
  Draft draft{"job.checkpoint", std::nullopt};
  if (length) {
    draft.number(Field::kDuration, to_seconds(*length));
    // Each rank may log the same save.
    const auto since = memory.free_since();
    memory.blocked += since && when ? std::clamp(*when - *since, {}, *length) : *length;
  }
  memory.clock = std::max(memory.clock, when);
  emit(draft.number(Field::kStep, step), when ? when : memory.clock);
}

void TrainerLine::end_save() const {
  const std::optional<Save> save = std::exchange(memory.save, {});
  if (!save) {
    return;
  }
  const auto length =
      save->from && save->to >= save->from ? std::optional{*save->to - *save->from} : std::nullopt;
  if (save->is_durable) {
    checkpoint(save->step, save->to, length);
  } else if (length) {
    pause(*length, save->to, "checkpoint staging");
  }
}

void TrainerLine::emit_error(JobError error, std::string_view detail, std::optional<Time> when,
                             std::optional<double> rank, std::string_view node) const {
  Draft draft{"job.error", std::nullopt};
  draft.text(Field::kError, name_of(error)).text(Field::kReason, detail);
  emit(draft.number(Field::kRank, rank).text(Field::kNode, node), when);
}

void TrainerLine::emit(Draft& draft, std::optional<Time> when) const {
  if (!when || job.empty()) {
    reject_step();
  } else {
    ++memory.sent;
    output.emit(draft.text(Field::kJob, job).time(Field::kTime, when));
  }
}

void TrainerLine::reject_step() const {
  if (job.empty()) {
    reject_once("job",
                "is missing: a training log does not name its job; give --job, or set the "
                "source's job or job_field");
  } else {
    reject_once("time",
                "is missing: this training log does not date its steps; pipe the trainer's output "
                "through `ts '%F %T'`, or a shipper that dates each line");
  }
}

void TrainerLine::reject_once(std::string_view field, const std::string& complaint) const {
  if (!std::exchange(memory.was_rejected, true)) {
    ++memory.sent;
    output.reject_field(field, complaint, RejectReason::kMissingField);
  }
}

}  // namespace fleetpulse::formats
