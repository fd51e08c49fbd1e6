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

/// The right to write one shard's state to Kafka. Taking it takes it from whoever had it: nothing
/// that they write afterwards is ever read. Methods throw `std::runtime_error`.
class Changelog {
 public:
  /// `layout` must outlive it.
  Changelog(const Layout& layout, ShardId shard, const std::stop_token& stop);

  /// The copy in `folder`, brought up to the changelog's end. Refuses, and leaves alone, a copy of
  /// another changelog. Also throws if a stop is requested.
  std::unique_ptr<state::Store> restore(const std::filesystem::path& folder);

  /// Gives an empty changelog its id. `restore` does so if need be.
  void begin();

  /// Tells every member where the shard now is.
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
