// Trainers' logs. Matches each line against every trainer's patterns, dates it, and hands it to the
// pattern's reader.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

/// Finds a line's pattern in one pass over the line, however many patterns there are.
class PatternIndex {
 public:
  struct Match {
    const LinePattern* pattern = nullptr;
    std::size_t at = 0;  ///< Of the marker.
  };

  PatternIndex() {
    std::size_t rank = 0;
    // Errors come first: a traceback can follow a progress bar on its line.
    for (const LinePatterns& table :
         {error_lines(), torchrun_lines(), mlperf_lines(), megatron_lines(), torchtitan_lines(),
          nemo_lines(), lightning_lines(), hugging_face_lines(), nanogpt_lines()}) {
      for (const LinePattern& pattern : table) {
        // A pattern with a reader outranks any that only gives a date.
        const std::size_t demotion = pattern.read == nullptr ? kSlots : 0;
        slots_[slot_of(pattern.marker)].push_back({pattern, rank++ + demotion});
      }
    }
  }

  Match find(std::string_view text) const {
    Match best;
    std::size_t best_rank = SIZE_MAX;
    for (std::size_t at = 0; at + 1 < text.size(); ++at) {
      const std::string_view rest{text.data() + at, text.size() - at};
      for (const auto& [pattern, rank] : slots_[slot_of(rest)]) {
        if (rank < best_rank && rest.starts_with(pattern.marker) &&
            mentions(rest.substr(pattern.marker.size(), kMaxBytesToThen), pattern.then)) {
          best = {&pattern, at};
          best_rank = rank;
        }
      }
    }
    return best;
  }

 private:
  static constexpr std::size_t kSlots = 4096;
  static constexpr std::size_t kMaxBytesToThen = 1024;  // Keeps the cost of a long line linear.

  struct Entry {
    LinePattern pattern;
    std::size_t rank;
  };

  static std::size_t slot_of(std::string_view text) {
    return (static_cast<std::uint8_t>(text[0]) * 64U ^ static_cast<std::uint8_t>(text[1])) % kSlots;
  }

  std::array<std::vector<Entry>, kSlots> slots_;
};

PatternIndex::Match find_pattern(std::string_view text) {
  static const PatternIndex index;
  return index.find(text);
}

bool claims(std::string_view text) {
  return find_pattern(text).pattern != nullptr;
}

void read_one(std::string_view text, const LogLine& envelope, TrainerMemory& memory,
              Output& output) {
  const auto [pattern, at] = find_pattern(text);
  if (pattern == nullptr) {
    return;
  }
  // A date after the marker may be part of a path, unless the pattern is there only for its date.
  const auto own_time =
      time_in(pattern->read != nullptr ? text.substr(0, at) : text, output.options().time_zone);
  const TrainerLine line{.text = text,
                         .rest = text.substr(at + pattern->marker.size()),
                         .job = envelope.job,
                         .host = envelope.host,
                         .pod = envelope.pod,
                         .time = own_time ? output.settle_time(own_time) : envelope.time,
                         .memory = memory,
                         .output = output};
  if (pattern->read != nullptr) {
    pattern->read(line);
  }
  memory.clock = std::max(memory.clock, line.time);
  date_pending_error(line);
}

/// One envelope can hold a traceback, or every redraw of a progress bar.
void read(const LogLine& envelope, Output& output) {
  auto& memory = memory_of<TrainerMemory>(envelope.job, output);
  const std::int64_t sent_before = memory.sent;
  for (std::string_view rest = envelope.text; !rest.empty(); take_any(rest, "\r\n")) {
    const std::string_view text = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(text.size());
    read_one(text, envelope, memory, output);
  }
  if (memory.sent == sent_before) {
    output.skip(SkipReason::kUnrelatedLine);
  }
}

void finish(Output& output) {
  for (auto& [job, memory] : output.memory<JobMemories<TrainerMemory>>()) {
    TrainerLine{.job = job, .memory = memory, .output = output}.end_save();
  }
}

bool is_trainer_state(JsonValue object) {
  return object["log_history"].is_array() && object["global_step"];
}

void refuse_trainer_state(JsonValue /*object*/, Output& output) {
  output.reject_field("time",
                      "is missing: Hugging Face's trainer_state.json gives steps but no time of "
                      "day; read the job's log, written with --log_level info",
                      RejectReason::kMissingField);
}

}  // namespace

const FormatEntry kTrainingFormat{.format = Format::kTraining,
                                  .claims_object = is_trainer_state,
                                  .read_object = refuse_trainer_state,
                                  .claims_log = claims,
                                  .read_log = read,
                                  .finish_log = finish};

}  // namespace fleetpulse::formats
