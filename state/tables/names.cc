#include "state/tables/names.h"

#include <algorithm>

#include "events/node_name.h"
#include "state/tables/node_uses.h"

namespace fleetpulse::state {

std::vector<std::string> full_names_of(const View& view, Name cluster, Name short_name) {
  std::vector<std::string> names;
  kFullNodeNames.scan_keys(view, kFullNodeNames.under(cluster, short_name),
                           [&](Name, Name full) { names.emplace_back(full); });
  return names;
}

std::vector<std::string> names_in_attempts(const View& view, Name cluster, Name node) {
  const std::string short_name{short_node_name(node)};
  std::vector<std::string> names{short_name};
  // A slash sorts just after a dot, so this range holds the short name with every domain. Finding
  // each name takes one seek.
  KeyRange rest{kStartsByNode.under(cluster, Name{short_name + '.'}).from,
                kStartsByNode.under(cluster, Name{short_name + '/'}).from};
  for (std::size_t found = 0; found < names.size();) {
    found = names.size();
    kStartsByNode.scan_keys(view, rest, [&](Name name, auto...) {
      names.emplace_back(name);
      return false;
    });
    rest.from = kStartsByNode.under(cluster, Name{names.back()}).to;
  }
  std::erase_if(names, [&](const std::string& name) { return !may_be_same_node(name, node); });
  return names;
}

std::string stored_node_name(const View& view, Name cluster, Name name) {
  std::string short_name{name};
  std::vector<std::string> names;
  shorten_node_name(short_name, names);
  if (names.empty()) {
    return short_name;
  }
  std::ranges::move(full_names_of(view, cluster, short_name), std::back_inserter(names));
  const std::string& longest = *std::ranges::max_element(names, {}, &std::string::size);
  const bool is_one_node =
      std::ranges::all_of(names, [&](Name each) { return may_be_same_node(each, longest); });
  return is_one_node ? short_name : names.front();
}

}  // namespace fleetpulse::state
