#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "state/store/store.h"
#include "state/tables/keys.h"
#include "state/tables/records.h"

namespace fleetpulse::state {

/// A typed family of keys: a cluster, the table's one-letter tag, then `Parts`.
template <class Value, class... Parts>
class Table {
 public:
  constexpr explicit Table(char tag) : tag_(tag) {}

  std::string key(Name cluster, Parts... parts) const { return prefix(cluster, parts...); }

  std::optional<Value> get(const View& view, Name cluster, Parts... parts) const {
    const std::optional<std::string> bytes = view.get(key(cluster, parts...));
    return bytes ? std::optional{decode<Value>(*bytes)} : std::nullopt;
  }

  /// A default value where there is no row.
  Value get_or_default(const View& view, Name cluster, Parts... parts) const {
    const std::optional<std::string> bytes = view.get(key(cluster, parts...));
    return bytes ? decode<Value>(*bytes) : Value{};
  }

  bool contains(const View& view, Name cluster, Parts... parts) const {
    return view.get(key(cluster, parts...)).has_value();
  }

  void put(Store& store, Name cluster, Parts... parts, const Value& value) const {
    store.put(key(cluster, parts...), encode(value));
  }

  void erase(Store& store, Name cluster, Parts... parts) const {
    store.erase(key(cluster, parts...));
  }

  /// The rows whose keys begin with these parts.
  template <class... Leading>
  KeyRange under(Name cluster, const Leading&... leading) const {
    return KeyRange::with_prefix(prefix(cluster, leading...));
  }

  /// The rows `under` the leading parts whose next part is `first` or sorts after it.
  template <class... Leading>
  KeyRange starting_at(const auto& first, Name cluster, const Leading&... leading) const {
    return {prefix(cluster, leading..., first), under(cluster, leading...).to};
  }

  /// The rows whose first part, a time, is in `range`.
  KeyRange during(Name cluster, TimeRange range) const {
    return {prefix(cluster, range.from), prefix(cluster, range.to)};
  }

  /// Calls `visit(parts..., Value&&)` on each row in order. If `visit` returns a bool, false stops
  /// the scan. A Name is valid only during the call.
  template <class Visit>
  void scan(const View& view, const KeyRange& range, Visit visit) const {
    view.scan(range.from, range.to, [&](std::string_view key, std::string_view bytes) {
      return std::apply(
          [&](Parts... parts) { return goes_on(visit, parts..., decode<Value>(bytes)); },
          parts_of(key));
    });
  }

  /// Like `scan`, but calls `visit(parts...)` and decodes no value.
  template <class Visit>
  void scan_keys(const View& view, const KeyRange& range, Visit visit) const {
    view.scan(range.from, range.to, [&](std::string_view key, std::string_view) {
      return std::apply([&](Parts... parts) { return goes_on(visit, parts...); }, parts_of(key));
    });
  }

  /// Whether `key` is one of this table's.
  bool holds(std::string_view key) const {
    return key.substr(key.find('\0') + 1).starts_with(tag_);
  }

  /// `key` must be one of this table's. A Name in the result is a view into `key`.
  static std::tuple<Parts...> parts_of(std::string_view key) {
    key.remove_prefix(key.find('\0') + 2);
    std::tuple<Parts...> parts;
    std::apply([&](Parts&... part) { (take_part(key, part), ...); }, parts);
    return parts;
  }

 private:
  template <class Visit, class... Arguments>
  static bool goes_on(Visit& visit, Arguments&&... arguments) {
    if constexpr (std::is_void_v<std::invoke_result_t<Visit&, Arguments...>>) {
      visit(std::forward<Arguments>(arguments)...);
      return true;
    } else {
      return visit(std::forward<Arguments>(arguments)...);
    }
  }

  template <class... Leading>
  std::string prefix(Name cluster, const Leading&... leading) const {
    constexpr std::size_t kUsualKeyBytes = 64;
    std::string key;
    key.reserve(kUsualKeyBytes);
    append_part(key, cluster);
    key.push_back(tag_);
    (append_part(key, leading), ...);
    return key;
  }

  char tag_;
};

inline bool has_rows(const View& view, const KeyRange& range) {
  bool is_found = false;
  view.scan(range.from, range.to, [&](std::string_view, std::string_view) {
    is_found = true;
    return false;
  });
  return is_found;
}

/// For a table whose first part is a Name: calls `visit(parts...)` on the first row of each name,
/// at one seek each, while it returns true.
void visit_first_rows(const auto& table, const View& view, Name cluster, const auto& visit) {
  KeyRange rest = table.under(cluster);
  for (bool goes_on = true; std::exchange(goes_on, false);) {
    table.scan_keys(view, KeyRange{rest}, [&](Name name, auto... parts) {
      rest.from = table.under(cluster, name).to;
      goes_on = visit(name, parts...);
      return false;
    });
  }
}

/// Erases every row in `range`, and returns their keys.
inline std::vector<std::string> erase_rows(Store& store, const KeyRange& range) {
  std::vector<std::string> keys;
  // A scan must not write to the store that it reads.
  store.view().scan(range.from, range.to, [&](std::string_view key, std::string_view) {
    keys.emplace_back(key);
    return true;
  });
  for (const std::string& key : keys) {
    store.erase(key);
  }
  return keys;
}

/// Keys with their encoded values, in any order. No key is there twice.
using EncodedRows = std::vector<std::pair<std::string, std::string>>;

/// Writes only what differs between the rows that something had and those that it has now.
void replace_rows(Store& store, EncodedRows before, EncodedRows after);

}  // namespace fleetpulse::state
