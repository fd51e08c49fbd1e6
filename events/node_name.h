#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse {

struct Event;

/// `gx010` for `gx010.east.example.com`. IP addresses, and other names that begin with a number and
/// a dot, stay whole.
std::string_view short_node_name(std::string_view name);

/// Removes the domain from `name`, and adds the full name to `full_names` with its domain in lower
/// case. Nothing is added for a domain that tells no nodes apart, such as `localdomain`.
void shorten_node_name(std::string& name, std::vector<std::string>& full_names);

/// Whether one name is the other with more of its domain. `gpu01` may be `gpu01.east`, which may be
/// `gpu01.east.example.com` and is never `gpu01.west`.
bool may_be_same_node(std::string_view one, std::string_view other);

/// All of `full_names`, and those of `names` that are not the short form of a full name.
std::vector<std::string_view> most_exact_names(std::span<const std::string> names,
                                               std::span<const std::string> full_names);

/// The nodes that the event names, each with its domain if it was written with one.
std::vector<std::string_view> node_names_of(const Event& event);

}  // namespace fleetpulse
