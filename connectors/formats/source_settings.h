#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/formats/csv/settings.h"
#include "connectors/formats/power/settings.h"
#include "connectors/formats/settings.h"

namespace fleetpulse::formats {

/// Whose clock dates a log line or a reading: its writer's, or that of the Kafka record.
enum class TimeSource : std::uint8_t { kMessage, kKafka };

enum class NodeNames : std::uint8_t { kShort, kFull };

/// One source's settings, checked.
struct SourceSettings {
  std::string job;   ///< The job of log lines whose envelope names none.
  std::string node;  ///< For lines that name no host.
  TimeSource time_source = TimeSource::kMessage;
  NodeNames node_names = NodeNames::kShort;
  std::vector<std::string> columns;  ///< Of Slurm lines without a header, as in `--format`.
  std::string job_field;  ///< The field or pod label of a log's envelope that names the job.
  /// The labels or annotations of a Kubernetes job that name its owners. The first that it has
  /// wins.
  std::vector<std::string> team_labels;
  std::vector<std::string> user_labels;
  PowerSettings power;
  CsvSettings csv;
  SettingList written;  ///< What all of the above was read from.
};

/// `options.source`, or else the defaults.
const SourceSettings& source_of(const DecodeOptions& options);

}  // namespace fleetpulse::formats

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::formats::TimeSource> =
    names("message", "kafka");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::formats::NodeNames> = names("short", "full");
