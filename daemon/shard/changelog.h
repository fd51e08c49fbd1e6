#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "connectors/kafka/log_writer.h"
#include "daemon/shard/rows.h"

namespace fleetpulse::shard {

/// The writer of one shard's changelog: the Kafka partition that holds the shard's rows. Creating
/// it fences the previous owner, whose later writes are never read. Methods throw
/// `std::runtime_error`.
class Changelog {
 public:
  /// `layout` must outlive the changelog.
  Changelog(const Layout& layout, ShardId shard, const std::stop_token& stop);

  /// Opens the shard's copy in `folder`, and brings it up to the changelog's end. Throws, changing
  /// nothing, if the copy is of another changelog. Also throws if a stop is requested.
  std::unique_ptr<state::Store> restore(const std::filesystem::path& folder);

  /// Writes an empty changelog's kChangelogId. `restore` calls this when needed.
  void begin();

  /// Tells every member that the shard is now served at `url`.
  void announce(const std::string& url);

  /// Writes the rows that `give_rows` gives in one transaction, and the training rows among them to
  /// the shared topic too. Returns the changelog's offset after them.
  std::int64_t append(const std::function<void(const RowSink&)>& give_rows);

 private:
  /// Absent while the changelog is empty.
  std::optional<std::string> read_id() const;
  void give_up_if_stopping() const;
  RowSink records_to(const TopicPartition& partition);

  const Layout& layout_;
  ShardId shard_;
  std::stop_token stop_;
  kafka::LogWriter writer_;
};

}  // namespace fleetpulse::shard
