#pragma once

#include <string_view>

#include "simulator/job.h"
#include "simulator/world.h"

namespace fleetpulse::simulator {

/// A fatal fault, as a job on the node meets it.
struct Blow {
  std::string_view node;
  std::string_view category;
  std::optional<Duration> reset;  ///< How soon the node is back, where a reset is enough.
};

/// Moves one job's attempt from phase to phase. It is a view, made for each call.
class Trainer {
 public:
  Trainer(World& world, Job& job) : world_(world), job_(job), attempt_(job.attempt) {}

  /// Begins an attempt on `nodes`.
  void start(std::vector<std::size_t> nodes);

  /// Answers the job's alarm. Returns how the attempt ends, if it ends now.
  std::optional<Ending> wake();

  /// Recovers from a fault, or begins to die of it. The job must be one that `can_be_stopped`.
  void suffer(const Blow& blow);

  /// Ends the attempt now, and books it.
  void stop(const Ending& ending);

  /// Stamps and emits one of the job's events.
  void emit(JobEvent event) const;

 private:
  void enter(Phase phase, Duration length);
  void end_after(Duration delay, const Ending& ending);
  void choose_fate();
  void meet_fate(Duration delay);
  Ending fated_ending() const;
  Duration startup_time();
  void restart_after(Duration delay);

  void resume();
  void carry_on();
  void train();
  void report_progress();
  void report_checkpoint();
  void report_evaluation();

  double replica_gpus() const;
  ClusterTruth& truth() const;
  void count_interruption(std::string_view cause, bool infrastructure) const;

  World& world_;
  Job& job_;
  Attempt& attempt_;
};

}  // namespace fleetpulse::simulator
