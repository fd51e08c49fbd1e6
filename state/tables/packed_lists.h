#pragma once

// Lists that hold a short record for each of many jobs, packed into few rows. Reading a record
// costs a small part of what a row does, and so does writing one. The order of a list's records
// depends on the order of events, so no answer may depend on it.

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "state/tables/table.h"

namespace fleetpulse::state {

/// One list for each value of `Parts`. The last part of a key numbers the list's rows.
template <class... Parts>
using PackedTable = Table<struct PackedRow, Parts..., std::int64_t>;

/// Calls `visit(job, record)` on each record of a row.
template <class Visit>
void for_each_packed(std::string_view row, Visit visit) {
  while (!row.empty()) {
    Name job;
    take_part(row, job);
    std::uint32_t size = 0;
    row.copy(reinterpret_cast<char*>(&size), sizeof size);
    if (sizeof size + size > row.size()) {
      throw StoreError("the store holds a list that cannot be read");
    }
    visit(job, row.substr(sizeof size, size));
    row.remove_prefix(sizeof size + size);
  }
}

/// Changes to lists, gathered so that each list is read and written once. A list is named by the
/// common prefix of its rows' keys.
class PendingLists {
 public:
  void add(std::string list, Name job, std::string_view record);
  /// Removes one such record. An empty `record` stands for any of the job's.
  void remove(std::string list, Name job, std::string_view record = {});

  void flush(Store& store);

 private:
  struct Change {
    std::string added;
    std::unordered_multiset<std::string> removed;  ///< A job as a key's part, then its record.
  };
  std::unordered_map<std::string, Change> changes_;
};

}  // namespace fleetpulse::state
