#include "daemon/shard/rows.h"

#include <fmt/core.h>

#include "base/numbers.h"
#include "state/tables/history.h"
#include "state/tables/names.h"

namespace fleetpulse::shard {
namespace {

constexpr std::size_t kPartBytes = 512 << 10;

// The first byte of a record's key.
constexpr char kRow = 'r';
constexpr char kPart = 'p';
// The first byte of a row's value. The row's bytes follow, or the number of its parts.
constexpr char kWhole = 'w';
constexpr char kInParts = 'p';

std::string key_of_part(std::string_view key, std::size_t part) {
  return fmt::format("{}{} {}", kPart, part, key);
}

}  // namespace

void write_row(std::string_view key, std::optional<std::string_view> value, const RowSink& record) {
  const std::string record_key = (std::string{kRow}).append(key);
  if (!value) {
    record(record_key, std::nullopt);
  } else if (value->size() <= kPartBytes) {
    record(record_key, (std::string{kWhole}).append(*value));
  } else {
    std::size_t parts = 0;
    for (; parts * kPartBytes < value->size(); ++parts) {
      record(key_of_part(key, parts), value->substr(parts * kPartBytes, kPartBytes));
    }
    record(record_key, fmt::format("{}{}", kInParts, parts));
  }
}

void RowReader::read(std::string_view record_key, std::string_view payload, const RowSink& row) {
  if (record_key.starts_with(kPart)) {
    parts_.insert_or_assign(std::string{record_key}, payload);
    return;
  }
  const std::optional<std::size_t> parts =
      payload.starts_with(kInParts) ? parse_plain<std::size_t>(payload.substr(1)) : std::nullopt;
  const bool is_known = payload.empty() || payload.starts_with(kWhole) || parts;
  if (!record_key.starts_with(kRow) || !is_known) {
    throw state::StoreError("an internal topic holds a record that is not fleetpulse's");
  }
  const std::string_view key = record_key.substr(1);
  if (!parts) {
    row(key, payload.empty() ? std::nullopt : std::optional{payload.substr(1)});
  } else {
    std::string value;
    std::size_t found = 0;
    for (; found < *parts && parts_.contains(key_of_part(key, found)); ++found) {
      value += parts_.at(key_of_part(key, found));
    }
    // Parts are missing only if a later value's parts replaced them, and that row is still to come.
    if (found == *parts) {
      row(key, value);
    }
  }
  // A row's parts come just before it. Any others are left from a value that was longer.
  parts_.clear();
}

bool is_training_row(std::string_view key) {
  using namespace state;
  const auto is_in = [&](const auto&... tables) { return (tables.holds(key) || ...); };
  return is_in(kSamples, kInferenceSamples, kAccounts, kAttemptsByEnd, kDailyTotalsBySize,
               kInterruptions, kClusters, kNodeStatuses, kFullNodeNames, kHistoryChanges,
               kModelResets);
}

}  // namespace fleetpulse::shard
