#include "state/tables/packed_lists.h"

#include <utility>
#include <vector>

namespace fleetpulse::state {
namespace {

/// Records are appended to row 0. Once that is this long it moves to the next negative number, so
/// that appending costs the same however long the list is.
constexpr std::size_t kFullPackedRowBytes = 4096;

void append_packed(std::string& row, Name job, std::string_view record) {
  append_part(row, job);
  const auto size = static_cast<std::uint32_t>(record.size());
  row.append(reinterpret_cast<const char*>(&size), sizeof size).append(record);
}

std::string packed_row_key(std::string list, std::int64_t number) {
  append_part(list, number);
  return list;
}

/// The row without the records in `removed`, which are struck from there as they are found.
std::string without_records(std::string_view row, std::unordered_multiset<std::string>& removed) {
  std::string kept;
  std::string sought;
  for_each_packed(row, [&](Name job, std::string_view record) {
    sought.clear();
    append_part(sought, job);
    auto found = removed.find(sought);
    if (found == removed.end()) {
      found = removed.find(sought.append(record));
    }
    if (found == removed.end()) {
      append_packed(kept, job, record);
    } else {
      removed.erase(found);
    }
  });
  return kept;
}

void remove_stored_records(Store& store, const std::string& list,
                           std::unordered_multiset<std::string>& removed) {
  std::vector<std::pair<std::string, std::string>> shortened;
  const KeyRange rows = KeyRange::with_prefix(list);
  store.view().scan(rows.from, rows.to, [&](std::string_view key, std::string_view row) {
    if (std::string kept = without_records(row, removed); kept.size() != row.size()) {
      shortened.emplace_back(key, std::move(kept));
    }
    return !removed.empty();
  });
  for (const auto& [key, row] : shortened) {
    if (row.empty()) {
      store.erase(key);
    } else {
      store.put(key, row);
    }
  }
}

void append_records(Store& store, const std::string& list, std::string_view records) {
  const std::string open = packed_row_key(list, 0);
  const std::string row = store.view().get(open).value_or("").append(records);
  if (row.size() < kFullPackedRowBytes) {
    store.put(open, row);
    return;
  }
  std::int64_t least = 0;
  store.view().scan(list, open, [&](std::string_view key, std::string_view) {
    key.remove_prefix(list.size());
    take_part(key, least);
    return false;
  });
  store.put(packed_row_key(list, least - 1), row);
  store.erase(open);
}

}  // namespace

void PendingLists::add(std::string list, Name job, std::string_view record) {
  append_packed(changes_[std::move(list)].added, job, record);
}

void PendingLists::remove(std::string list, Name job, std::string_view record) {
  std::string sought;
  append_part(sought, job);
  changes_[std::move(list)].removed.insert(sought.append(record));
}

void PendingLists::flush(Store& store) {
  for (auto& [list, change] : std::exchange(changes_, {})) {
    // A removal is of the oldest record that matches, so stored records go before added ones.
    if (!change.removed.empty()) {
      remove_stored_records(store, list, change.removed);
    }
    if (!change.removed.empty()) {
      change.added = without_records(change.added, change.removed);
    }
    if (!change.added.empty()) {
      append_records(store, list, change.added);
    }
  }
}

}  // namespace fleetpulse::state
