#include "connectors/kafka/internal/losses.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace fleetpulse::kafka {
namespace {

constexpr int kProbeTimeoutMs = 3000;

ClientOptions probe_options() {
  Properties fixed = manual_offset_properties("read_uncommitted");
  fixed.insert({{"fetch.error.backoff.ms", "1"},
                {"fetch.wait.max.ms", "10"},
                {"max.partition.fetch.bytes", "1"}});  // A broker then sends one batch.
  return {.type = RD_KAFKA_CONSUMER, .fixed = std::move(fixed)};
}

/// Fetches single batches of a partition on a connection of its own. Throws `std::runtime_error` if
/// the brokers do not answer.
class Probe {
 public:
  Probe(const Settings& settings, const TopicPartition& partition)
      : partition_(partition.partition),
        client_(settings, probe_options(), {}),
        topic_(client_.open_topic(partition.topic)) {
    if (rd_kafka_query_watermark_offsets(client_.handle(), partition.topic.c_str(), partition_,
                                         &log_begin_, &log_end_, kProbeTimeoutMs) != 0) {
      throw std::runtime_error(client_.describe_outage());
    }
  }

  /// The end of the corrupt batch that begins at `base` and holds `from`, or `from` itself if the
  /// batch is readable now. Found by bisection, since the batch's message count cannot be trusted.
  std::int64_t end_of_batch(std::int64_t base, std::int64_t from) const {
    std::int64_t inside = std::max(from, log_begin_);
    if (first_offset_past(base, inside)) {
      return from;
    }
    std::int64_t step = 1;
    for (; !first_offset_past(base, inside + step); step *= 2) {
      inside += step;
    }
    for (step /= 2; step > 0; step /= 2) {
      inside += first_offset_past(base, inside + step) ? 0 : step;
    }
    return first_offset_past(base, inside + 1).value_or(inside + 1);
  }

 private:
  /// Where a fetch from `offset` begins. Absent if that is in the corrupt batch at `base`.
  std::optional<std::int64_t> first_offset_past(std::int64_t base, std::int64_t offset) const {
    if (offset >= log_end_) {
      return offset;
    }
    const OwnedMessage first = first_item_from(offset);
    const bool is_corrupt = is_corruption(*first);
    if (is_corrupt && first->offset == base) {
      return std::nullopt;
    }
    if (is_corrupt || first->err == RD_KAFKA_RESP_ERR_NO_ERROR ||
        first->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      return std::clamp(first->offset, offset, log_end_);
    }
    throw std::runtime_error(rd_kafka_err2str(first->err));
  }

  OwnedMessage first_item_from(std::int64_t offset) const {
    for (int tries_left = kMaxFalseResets;; --tries_left) {
      rd_kafka_consume_start(topic_.get(), partition_, offset);
      OwnedMessage first(rd_kafka_consume(topic_.get(), partition_, kProbeTimeoutMs));
      rd_kafka_consume_stop(topic_.get(), partition_);
      if (!first) {
        throw std::runtime_error(client_.describe_outage());
      }
      if (first->err != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || tries_left == 0) {
        return first;
      }
    }
  }

  std::int32_t partition_;
  Client client_;
  OwnedTopic topic_;
  std::int64_t log_begin_ = 0;
  std::int64_t log_end_ = 0;
};

}  // namespace

bool is_corruption(const rd_kafka_message_t& item) {
  // The checksum does not cover the byte that gives the batch's format.
  const bool has_unknown_format =
      item.err == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED &&
      std::string_view{rd_kafka_message_errstr(&item)}.find("MagicByte") != std::string_view::npos;
  return (item.err == RD_KAFKA_RESP_ERR__BAD_MSG || has_unknown_format) && item.rkt != nullptr &&
         item.offset >= 0;
}

std::int64_t Losses::pass_corrupt_batch(const rd_kafka_message_t& corruption, std::int64_t unread) {
  const TopicPartition name{rd_kafka_topic_name(corruption.rkt), corruption.partition};
  const std::pair batch{name, std::string{rd_kafka_message_errstr(&corruption)}};
  const std::int64_t from = std::max(corruption.offset, unread);
  if (const auto known = batch_ends_.find(batch); known != batch_ends_.end()) {
    return std::max(known->second, from);
  }
  std::int64_t end = from;
  try {
    end = Probe(settings_, name).end_of_batch(corruption.offset, from);
  } catch (const std::runtime_error& error) {
    if (log_) {
      log_(LogLevel::kWarning,
           fmt::format("cannot get past a corrupt batch at offset {} of {} yet: {}", from,
                       describe_partition(name), error.what()));
    }
  }
  if (end > from) {
    batch_ends_.emplace(batch, end);
    note({name, from, end - from,
          fmt::format("{} messages are corrupt in {}: offsets {} to {} are passed over ({})",
                      end - from, describe_partition(name), from, end - 1, batch.second)});
  }
  return end;
}

void Losses::note_expiry(const TopicPartition& partition, std::int64_t from, std::int64_t to) {
  note({partition, from, to - from,
        fmt::format("{} messages are gone from {}: offsets {} to {} expired before they were read; "
                    "going on from {}",
                    to - from, describe_partition(partition), from, to - 1, to)});
}

void Losses::note(Loss loss) {
  if (log_) {
    log_(LogLevel::kWarning, loss.cause);
  }
  messages_ += loss.messages;
  untaken_.push_back(std::move(loss));
}

}  // namespace fleetpulse::kafka
