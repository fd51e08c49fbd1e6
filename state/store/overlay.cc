#include "state/store/overlay.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace fleetpulse::state {

/// Rows in order, each a key and its value, end to end in one buffer.
class Overlay::Leaf {
 public:
  /// A longer row has a leaf to itself.
  static constexpr std::size_t kCapacityBytes = 4080;

  explicit Leaf(std::uint64_t snapshots) : snapshots_before_(snapshots) {}

  /// A copy of the rows of `source` in [first, last).
  Leaf(std::uint64_t snapshots, const Leaf& source, std::size_t first, std::size_t last)
      : snapshots_before_(snapshots) {
    const std::uint32_t start = source.start_of(first);
    const std::uint32_t length = source.start_of(last) - start;
    bytes_.reserve(std::max<std::size_t>(length, kCapacityBytes));
    bytes_.append(source.bytes_, start, length);
    slots_.reserve(source.size() + 1);
    for (Slot slot : std::span{source.slots_}.subspan(first, last - first)) {
      slot.end -= start;
      slots_.push_back(slot);
    }
  }

  std::uint64_t snapshots_before() const { return snapshots_before_; }
  std::size_t size() const { return slots_.size(); }

  std::size_t memory_bytes() const {
    return slots_.empty() ? 0 : std::max(bytes_.size(), kCapacityBytes) + size() * sizeof(Slot);
  }

  std::string_view key(std::size_t index) const {
    return {bytes_.data() + start_of(index), slots_[index].key_size};
  }

  Row row(std::size_t index) const {
    const std::string_view name = key(index);
    const std::string_view value{name.end(), bytes_.data() + slots_[index].end};
    return {name, slots_[index].is_erased ? std::nullopt : std::optional{value}};
  }

  /// The position of the key's row, or of the row that would follow it, and whether it is there.
  std::pair<std::size_t, bool> locate(std::string_view sought) const {
    std::size_t low = 0;
    for (std::size_t high = size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      const int order = key(middle).compare(sought);
      if (order == 0) {
        return {middle, true};
      }
      order < 0 ? low = middle + 1 : high = middle;
    }
    return {low, false};
  }

  /// Whether `length` bytes can go at `index`, in place of the row there if `replaces`.
  bool has_room(std::size_t index, bool replaces, std::size_t length) const {
    const std::size_t others = bytes_.size() - (replaces ? length_of(index) : 0);
    return others + length <= kCapacityBytes || size() == (replaces ? 1 : 0);
  }

  void put(std::size_t index, bool replaces, Row row) {
    if (!replaces) {
      slots_.insert(slots_.begin() + static_cast<std::ptrdiff_t>(index), {.end = start_of(index)});
    }
    const std::string_view value = row.value.value_or("");
    char* const room = resize_row(index, row.key.size() + value.size());
    std::ranges::copy(value, std::ranges::copy(row.key, room).out);
    slots_[index].key_size = static_cast<std::uint32_t>(row.key.size());
    slots_[index].is_erased = !row.value;
  }

  void remove(std::size_t index) {
    resize_row(index, 0);
    slots_.erase(slots_.begin() + static_cast<std::ptrdiff_t>(index));
  }

 private:
  struct Slot {
    std::uint32_t end = 0;
    std::uint32_t key_size : 31 = 0;
    bool is_erased : 1 = false;
  };

  std::uint32_t start_of(std::size_t index) const { return index == 0 ? 0 : slots_[index - 1].end; }
  std::uint32_t length_of(std::size_t index) const { return slots_[index].end - start_of(index); }

  char* resize_row(std::size_t index, std::size_t length) {
    const std::uint32_t start = start_of(index);
    const std::uint32_t before = length_of(index);
    if (length != before) {
      bytes_.reserve(std::max(bytes_.size() - before + length, kCapacityBytes));
      bytes_.replace(start, before, length, '\0');
      for (Slot& slot : std::span{slots_}.subspan(index)) {
        slot.end += static_cast<std::uint32_t>(length) - before;
      }
    }
    return bytes_.data() + start;
  }

  std::uint64_t snapshots_before_;
  std::string bytes_;
  std::vector<Slot> slots_;
};

Overlay::Cursor::Cursor(Leaves::const_iterator leaf, Leaves::const_iterator end, std::size_t index)
    : leaf_(leaf), end_(end), index_(index) {
  settle();
}

void Overlay::Cursor::next() {
  ++index_;
  settle();
}

void Overlay::Cursor::settle() {
  for (; leaf_ != end_; ++leaf_, index_ = 0) {
    if (index_ < leaf_->second->size()) {
      row_ = leaf_->second->row(index_);
      return;
    }
  }
}

std::shared_ptr<Overlay> Overlay::snapshot() {
  auto copy = std::make_shared<Overlay>();
  copy->leaves_ = leaves_;
  copy->bytes_ = bytes_;
  ++snapshots_;
  return copy;
}

Overlay::Cursor Overlay::from(std::string_view key) const {
  const auto leaf = std::prev(leaves_.upper_bound(key));
  return {leaf, leaves_.end(), leaf->second->locate(key).first};
}

std::optional<Overlay::Row> Overlay::find(std::string_view key) const {
  const Leaf& leaf = *std::prev(leaves_.upper_bound(key))->second;
  const auto [index, is_there] = leaf.locate(key);
  return is_there ? std::optional{leaf.row(index)} : std::nullopt;
}

void Overlay::write(std::string_view key, std::optional<std::string_view> value) {
  for (;;) {
    const auto place = leaf_to_write(key);
    const Leaf& leaf = *place->second;
    const auto [index, is_there] = leaf.locate(key);
    if (leaf.has_room(index, is_there, key.size() + value.value_or("").size())) {
      bytes_ -= leaf.memory_bytes();
      unshared(place).put(index, is_there, {key, value});
      bytes_ += place->second->memory_bytes();
      return;
    }
    if (index < leaf.size()) {
      halve(place);
    } else {  // Rows that come in order leave full leaves behind them.
      leaves_.emplace_hint(std::next(place), std::string{leaf.key(index - 1)} + '\0',
                           std::make_shared<Leaf>(snapshots_));
    }
  }
}

void Overlay::forget(std::string_view key) {
  const auto place = leaf_to_write(key);
  const auto [index, is_there] = place->second->locate(key);
  if (!is_there) {
    return;
  }
  bytes_ -= place->second->memory_bytes();
  unshared(place).remove(index);
  bytes_ += place->second->memory_bytes();
  if (place->second->size() == 0 && place != leaves_.begin()) {
    leaves_.erase(place);
    last_written_.fill(leaves_.begin());
  }
}

void Overlay::clear() {
  leaves_ = {{"", std::make_shared<Leaf>(snapshots_)}};
  last_written_.fill(leaves_.begin());
  bytes_ = 0;
}

Overlay::Leaves::iterator Overlay::leaf_to_write(std::string_view key) {
  auto& place = last_written_[static_cast<unsigned char>(table_tag_in(key))];
  if (const auto next = std::next(place);
      key < place->first || (next != leaves_.end() && key >= next->first)) {
    place = std::prev(leaves_.upper_bound(key));
  }
  return place;
}

Overlay::Leaf& Overlay::unshared(Leaves::iterator place) {
  std::shared_ptr<Leaf>& leaf = place->second;
  if (leaf->snapshots_before() != snapshots_) {
    leaf = std::make_shared<Leaf>(snapshots_, *leaf, 0, leaf->size());
  }
  return *leaf;
}

void Overlay::halve(Leaves::iterator place) {
  const std::shared_ptr<const Leaf> whole = place->second;
  const std::size_t middle = whole->size() / 2;
  auto upper = std::make_shared<Leaf>(snapshots_, *whole, middle, whole->size());
  place->second = std::make_shared<Leaf>(snapshots_, *whole, 0, middle);
  bytes_ += place->second->memory_bytes() + upper->memory_bytes() - whole->memory_bytes();
  leaves_.emplace_hint(std::next(place), whole->key(middle), std::move(upper));
}

}  // namespace fleetpulse::state
