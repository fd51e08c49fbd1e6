#include "models/reliability/hostlist.h"

#include <map>
#include <set>

namespace fleetpulse::reliability {
namespace {

constexpr std::size_t kMaxDigits = 9;

/// `01-03,07` from numbers of one width.
std::string ranges_of(const std::set<std::string>& numbers) {
  std::string text;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (std::next(last) != numbers.end() &&
           std::stoi(*std::next(last)) == std::stoi(*last) + 1) {
      ++last;
    }
    text += (text.empty() ? "" : ",") + *first + (first == last ? "" : "-" + *last);
    first = std::next(last);
  }
  return text;
}

}  // namespace

std::string to_hostlist(std::span<const std::string> names) {
  std::map<std::pair<std::string, std::size_t>, std::set<std::string>> by_prefix_and_width;
  for (const std::string& name : names) {
    std::size_t number_at = name.find_last_not_of("0123456789") + 1;
    if (name.size() - number_at > kMaxDigits) {
      number_at = name.size();
    }
    by_prefix_and_width[{name.substr(0, number_at), name.size() - number_at}].insert(
        name.substr(number_at));
  }
  std::string text;
  for (const auto& [key, numbers] : by_prefix_and_width) {
    text += (text.empty() ? "" : ",") + key.first +
            (numbers.size() == 1 ? *numbers.begin() : "[" + ranges_of(numbers) + "]");
  }
  return text;
}

}  // namespace fleetpulse::reliability
