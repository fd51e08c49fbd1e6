#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/goodput/attempt.h"
#include "models/goodput/recent_values.h"
#include "models/goodput/slicer.h"
#include "models/rules.h"

namespace fleetpulse::goodput {

struct StepReport {
  Time time;
  std::int64_t step = 0;

  bool operator==(const StepReport&) const = default;
};

/// Reads the events of one attempt, in order. It is plain data, so that the store can keep it and
/// reading can go on from any point. Methods that return a bool say whether `attempt` changed.
struct AttemptReader {
  Attempt attempt;  ///< Its `end` lacks what `summary` works out.
  Slicer slicer;
  Time last_event;
  Time declared_until = kDistantPast;  ///< The latest end that gives this start time.
  std::optional<JobEvent> early_end;   ///< Another feed's end, before `declared_until`.
  bool stated_gpus = false;            ///< If not, the inherited value is used.
  bool stated_nodes = false;
  std::int64_t last_step = 0;  ///< Of the last mark.
  std::int64_t saved_step = 0;
  std::optional<StepReport> last_resume;
  std::vector<StepReport> recent_steps;  ///< In the rank window; steps descend.
  RecentValues reported_throughput;
  std::optional<Failure> failure;  ///< Since the last progress or resume.
  /// Whether the last mark was at `total_steps`, if those were known. Until the first mark, this
  /// and `inherited_step` are those of the job's earlier attempts.
  std::optional<bool> reached_total;
  std::int64_t inherited_step = 0;
  std::int64_t last_rise = 0;  ///< The steps between the last two progress marks.

  /// Begins an attempt at `start`, with what it `inherits` until it says otherwise.
  static AttemptReader begin(Time start, Descriptors inherits);

  /// Takes in what an event at `time` says of the job.
  bool describe(Time time, const Descriptors& stated);

  /// Records that the attempt's pods hold `gpus` from `time` on. After the first call, what other
  /// events say of GPUs and nodes is ignored.
  void resize_to_pods(Time time, double gpus);
  void add_pod_node(const std::string& node);

  /// Reads a resume, progress, checkpoint, pause, degraded or error event as having happened at
  /// `time`.
  bool read_trainer_event(const JobEvent& event, Time time, const Rules& rules);

  void end(const JobEvent& event);

  /// The whole job's steady work per second, once there is enough to tell.
  std::optional<double> throughput() const;

  /// The attempt as far as it has been read. Nothing may be waiting in `slicer`.
  Attempt summary(bool job_has_checkpointed, const Rules& rules) const;

  bool operator==(const AttemptReader&) const = default;

 private:
  bool read_resume(StepReport resume, const Rules& rules);
  bool assume_gpus(double world_size);
  bool read_progress(StepReport progress, const Rules& rules);
  bool has_finished_before(std::int64_t resumed_step) const;
  bool is_rollback(std::int64_t step) const;
  void note_total(std::int64_t step);
  bool trained_on_unreported(Duration tail, const Rules& rules) const;
  bool is_from_trailing_rank(StepReport progress, const Rules& rules);
  void add_degraded_stop(const Span& span);
  void add_first_mark(StepReport mark, bool is_progress, const Rules& rules);
};

}  // namespace fleetpulse::goodput
