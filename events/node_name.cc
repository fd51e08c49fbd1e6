#include "events/node_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "events/event.h"

namespace fleetpulse {

std::string_view short_node_name(std::string_view name) {
  constexpr auto kNowhere = std::string_view::npos;
  const std::string_view label = name.substr(0, name.find('.'));
  const bool stays_whole = label.size() == name.size() ||
                           label.find_first_not_of("0123456789") == kNowhere ||
                           name.find(':') != kNowhere;
  return stays_whole ? name : label;
}

void shorten_node_name(std::string& name, std::vector<std::string>& full_names) {
  const std::size_t length = short_node_name(name).size();
  if (length == name.size()) {
    return;
  }
  const std::string domain = absl::AsciiStrToLower(absl::StripSuffix(name.substr(length), "."));
  name.resize(length);
  std::string full_name = name + domain;
  // Native JSON carries full names as a hostlist, which cannot hold these characters.
  const bool fits_hostlist = full_name.find_first_of("[], \t\r\n") == std::string::npos;
  if (fits_hostlist && !domain.empty() && domain != ".localdomain" && domain != ".local") {
    full_names.push_back(std::move(full_name));
  }
}

bool may_be_same_node(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) {
    std::swap(one, other);
  }
  return one == other ||
         (other.starts_with(one) && other[one.size()] == '.' && short_node_name(other) != other);
}

std::vector<std::string_view> most_exact_names(std::span<const std::string> names,
                                               std::span<const std::string> full_names) {
  std::vector<std::string_view> exact{full_names.begin(), full_names.end()};
  std::vector<std::string_view> covered(exact.size());
  std::ranges::transform(exact, covered.begin(), short_node_name);
  std::ranges::sort(covered);
  std::ranges::copy_if(names, std::back_inserter(exact), [&](std::string_view name) {
    return !std::ranges::binary_search(covered, name);
  });
  return exact;
}

std::vector<std::string_view> node_names_of(const Event& event) {
  std::string_view single;
  std::span<const std::string> held;
  if (const auto* const of_node = std::get_if<NodeEvent>(&event.body)) {
    single = of_node->node;
  } else if (const auto* const sample = std::get_if<GpuSample>(&event.body)) {
    single = sample->node;
  } else if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    single = message->event.node;
    held = message->event.descriptors ? message->event.descriptors->nodes : held;
  }
  std::vector<std::string_view> names = most_exact_names(held, event.full_node_names);
  if (!single.empty() && std::ranges::none_of(names, [&](std::string_view name) {
        return name == single || short_node_name(name) == single;
      })) {
    names.push_back(single);
  }
  return names;
}

}  // namespace fleetpulse
