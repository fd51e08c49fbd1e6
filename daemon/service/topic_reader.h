#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "connectors/kafka/consumer.h"
#include "daemon/config/config.h"
#include "daemon/ingest/ingester.h"

namespace fleetpulse::service {

state::Origin origin_of(const kafka::Record& record);
/// The record's timestamp, or else the wall clock.
Time arrival_of(const kafka::Record& record);

/// Ingests one topic's records, decoded as the topic is configured. Logs rejections and warnings,
/// each kind at most once in ten minutes.
class TopicReader {
 public:
  TopicReader(const Config& config, std::string_view topic);

  /// Returns the time of the record's newest event.
  std::optional<Time> read(const kafka::Record& record, ingest::Ingester& ingester);

 private:
  void warn_at_intervals(std::string_view kind, std::string_view message);

  formats::DecodeOptions options_;
  state::Origin origin_;
  std::map<std::string_view, std::chrono::steady_clock::time_point> quiet_until_;
};

}  // namespace fleetpulse::service
