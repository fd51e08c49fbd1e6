#include "connectors/formats/scheduler/hostlist.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kSeparators = ", \t\r\n";

struct Range {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::size_t width = 0;  ///< Numbers are padded with zeros to this.
};

/// Literal text, then a bracket group unless `ranges` is empty.
struct Part {
  std::string_view literal;
  std::vector<Range> ranges;
};

/// One entry of the list, which names the Cartesian product of its parts.
using Item = std::vector<Part>;

/// Splits a hostlist into items, and measures their expansion without making it.
class HostlistParser {
 public:
  explicit HostlistParser(std::string_view text) : rest_{text} {}

  std::vector<Item> items() {
    std::vector<Item> items;
    while (!rest_.empty() && !failure) {
      if (kSeparators.find(rest_[0]) != std::string_view::npos) {
        rest_.remove_prefix(1);
      } else {
        items.push_back(item());
      }
    }
    return items;
  }

  std::optional<Rejection> failure;

 private:
  Item item() {
    Item parts;
    item_names_ = 1;
    name_bytes_ = 0;
    do {
      Part& part = parts.emplace_back();
      part.literal = take(rest_.find_first_of("[], \t\r\n"));
      name_bytes_ += part.literal.size();
      if (rest_.starts_with(']')) {
        fail(RejectReason::kInvalidField, "has a ] without a [");
      } else if (rest_.starts_with('[')) {
        part.ranges = group();
      }
      check_size();
    } while (!rest_.empty() && kSeparators.find(rest_[0]) == std::string_view::npos && !failure);
    total_names_ += item_names_;
    total_bytes_ += item_names_ * name_bytes_;
    return parts;
  }

  std::vector<Range> group() {
    std::vector<Range> ranges;
    std::size_t count = 0;
    std::size_t widest = 0;
    while (!rest_.starts_with(']') && count <= kMaxNodes && !failure) {
      rest_.remove_prefix(1);
      const Range next = range(take(rest_.find_first_of(",]")));
      if (rest_.empty()) {
        fail(RejectReason::kInvalidField, "has a [ without a ]");
      }
      count += std::min<std::uint64_t>(next.high - next.low, kMaxNodes) + 1;
      widest = std::max({widest, next.width, std::to_string(next.high).size()});
      ranges.push_back(next);
    }
    take(1);
    item_names_ *= count;
    name_bytes_ += widest;
    return ranges;
  }

  Range range(std::string_view text) {
    const std::size_t dash = text.find('-');
    const std::string_view first = trim(text.substr(0, dash));
    const auto low = parse_plain<std::uint64_t>(first);
    const auto high = dash == std::string_view::npos
                          ? low
                          : parse_plain<std::uint64_t>(trim(text.substr(dash + 1)));
    if (!low || !high || *low > *high) {
      fail(RejectReason::kInvalidField,
           "has " + quote(text) + " in brackets, where a number or a rising range belongs");
      return {};
    }
    return {*low, *high, first.size()};
  }

  void check_size() {
    if (total_names_ + item_names_ > kMaxNodes) {
      fail(RejectReason::kTooLarge, "names more than " + std::to_string(kMaxNodes) + " nodes");
    } else if (name_bytes_ > kMaxNameBytes ||
               total_bytes_ + item_names_ * name_bytes_ > kMaxNodeNamesBytes) {
      fail(RejectReason::kTooLarge, "has names that are too long");
    }
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void fail(RejectReason reason, std::string cause) {
    if (!failure) {
      failure = Rejection{.reason = reason, .cause = std::move(cause)};
    }
  }

  std::string_view rest_;
  std::size_t item_names_ = 0;   ///< How many names the current item expands to.
  std::size_t name_bytes_ = 0;   ///< The length of the current item's longest name.
  std::size_t total_names_ = 0;  ///< Of the items before the current one.
  std::size_t total_bytes_ = 0;  ///< Of the names of those items.
};

/// Appends each name that begins with `name` and goes on with the item's parts from `index`.
/// Every part adds a byte, so `kMaxNameBytes` bounds the recursion.
void expand(const Item& item, std::size_t index, std::string& name,
            std::vector<std::string>& names) {
  if (index == item.size()) {
    names.push_back(name);
    return;
  }
  name += item[index].literal;
  if (item[index].ranges.empty()) {
    names.push_back(name);
  }
  const std::size_t prefix_bytes = name.size();
  for (const Range& range : item[index].ranges) {
    for (std::uint64_t offset = 0; offset <= range.high - range.low; ++offset) {
      const std::string digits = std::to_string(range.low + offset);
      name.resize(prefix_bytes);
      name.append(range.width - std::min(range.width, digits.size()), '0').append(digits);
      expand(item, index + 1, name, names);
    }
  }
}

}  // namespace

Hostlist expand_hostlist(std::string_view text) {
  Hostlist hostlist = expand_hostlist_in_order(text);
  sort_distinct(hostlist.names);
  return hostlist;
}

Hostlist expand_hostlist_in_order(std::string_view text) {
  if (text == "None assigned" || text == "(null)") {
    return {};
  }
  HostlistParser parser{text};
  const std::vector<Item> items = parser.items();
  if (parser.failure) {
    return {.failure = std::move(parser.failure)};
  }
  Hostlist hostlist;
  for (const Item& item : items) {
    std::string name;
    expand(item, 0, name, hostlist.names);
  }
  return hostlist;
}

void sort_distinct(std::vector<std::string>& names) {
  if (!std::ranges::is_sorted(names)) {
    std::ranges::sort(names);
  }
  names.erase(std::ranges::unique(names).begin(), names.end());
}

}  // namespace fleetpulse::formats
