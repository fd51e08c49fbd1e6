#pragma once

#include <optional>
#include <string_view>

#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// What a job's earlier lines in the same input said, for the lines that leave it out.
struct TrainerMemory {
  std::optional<Time> time;           ///< Of the latest event.
  std::optional<double> step;         ///< The latest that was logged.
  std::optional<double> loaded_step;  ///< Of a resume that waits for a line with a time.
  std::optional<Time> saving_since;   ///< While a checkpoint holds training up.
  std::optional<double> batch_size;   ///< These three wait for the resume, which carries them.
  std::optional<double> seq_len;
  std::optional<double> total_steps;
};

/// A line of a known job, without its colours.
struct TrainerLine {
  std::string_view text;
  std::string_view job;
  std::optional<Time> time;  ///< The line's own, or else its envelope's.
  TrainerMemory& memory;
  Output& output;

  /// Sends `draft`, which has no time yet, as this job's; or says why it cannot.
  void emit(Draft& draft) const;
};

/// Each `is_` test is cheap, and is not put off by colours.
bool is_megatron_line(std::string_view text);
void read_megatron_line(const TrainerLine& line);

bool is_torchtitan_line(std::string_view text);
void read_torchtitan_line(const TrainerLine& line);

}  // namespace fleetpulse::formats
