#include "daemon/service/topic_reader.h"

#include <fmt/core.h>

#include "base/log.h"
#include "daemon/service/process.h"

namespace fleetpulse::service {

state::Origin origin_of(const kafka::Record& record) {
  return {std::string{record.topic}, record.partition, record.offset};
}

Time arrival_of(const kafka::Record& record) {
  return record.timestamp ? *record.timestamp : wall_clock();
}

TopicReader::TopicReader(const Config& config, std::string_view topic)
    : options_(topic_options(config, topic)), origin_{.source = std::string(topic)} {}

std::optional<Time> TopicReader::read(const kafka::Record& record, ingest::Ingester& ingester) {
  options_.arrival = arrival_of(record);
  options_.record = {record.key, record.timestamp};
  origin_.partition = record.partition;
  origin_.offset = record.offset;
  const ingest::Receipt receipt = ingester.ingest(record.payload, options_, origin_);

  if (receipt.rejected > 0) {
    warn_at_intervals("rejected", "input was rejected; /v1/rejected says why");
  }
  if (constexpr auto kReason = SkipReason::kUntrackedGpus; receipt.notices.skipped[kReason] > 0) {
    warn_at_intervals(name_of(kReason), fmt::format("skipped {}", hint_of(kReason)));
  }
  for (const Warning& warning : receipt.notices.warnings) {
    warn_at_intervals(name_of(warning.kind), warning.message);
  }
  return receipt.newest_event;
}

void TopicReader::warn_at_intervals(std::string_view kind, std::string_view message) {
  const auto now = std::chrono::steady_clock::now();
  if (auto& quiet_until = quiet_until_[kind]; now >= quiet_until) {
    quiet_until = now + 10 * kMinute;
    log(LogLevel::kWarning, fmt::format("topic {}, partition {}, offset {}: {}", origin_.source,
                                        *origin_.partition, *origin_.offset, message));
  }
}

}  // namespace fleetpulse::service
