#include "events/erased_users.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "base/fnv.h"
#include "base/text.h"

namespace fleetpulse {
namespace {

constexpr std::size_t kDigestLength = 16;
/// A longer name is found only where it is a whole `user`.
constexpr std::size_t kLongestNameInText = 128;
constexpr std::string_view kStandIn = "erased-";
constexpr std::size_t kStandInDigits = 4;

bool is_in_word(char byte) {
  return absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
}

}  // namespace

std::string_view user_of(const JobEvent& event) {
  return event.descriptors ? event.descriptors->user : std::string_view{};
}

std::string digest_of_user(std::string_view name) {
  return fmt::format("{:016x}", fnv1a(name));
}

bool is_user_digest(std::string_view text) {
  return text.size() == kDigestLength && std::ranges::all_of(text, absl::ascii_isxdigit);
}

void ErasedUsers::add(std::string_view digest) {
  std::uint64_t value = 0;
  std::from_chars(digest.data(), digest.data() + digest.size(), value, 16);
  digests_.insert(value);
}

bool ErasedUsers::includes(std::string_view user) const {
  return user == kErasedUser || digests_.contains(fnv1a(user));
}

bool ErasedUsers::mask_user(std::string& user) const {
  if (user == kErasedUser || !includes(user)) {
    return false;
  }
  user = kErasedUser;
  return true;
}

bool ErasedUsers::mask_words(std::string& text) const {
  return mask_between(text, "");
}

bool ErasedUsers::mask_names(std::string& text) const {
  return mask_between(text, "-_.");
}

bool ErasedUsers::mask_between(std::string& text, std::string_view joiners) const {
  // A position before the text wraps around, and so is past its end.
  const auto goes_on = [&](std::size_t next, std::size_t beyond) {
    return next < text.size() &&
           (is_in_word(text[next]) || (joiners.find(text[next]) != std::string_view::npos &&
                                       beyond < text.size() && is_in_word(text[beyond])));
  };
  bool has_changed = false;
  for (std::size_t first = 0; first < text.size(); ++first) {
    if (goes_on(first - 1, first - 2)) {
      continue;
    }
    if (std::string_view{text}.substr(first).starts_with(kStandIn)) {
      first += kStandIn.size();  // Its digits are nobody's name.
      continue;
    }
    std::uint64_t digest = kEmptyFnv1a;
    std::pair<std::size_t, std::uint64_t> longest;
    for (std::size_t last = first; last < std::min(text.size(), first + kLongestNameInText);
         ++last) {
      digest = fnv1a(text.substr(last, 1), digest);
      if (!goes_on(last + 1, last + 2) && digests_.contains(digest)) {
        longest = {last + 1 - first, digest};
      }
    }
    if (longest.first > 0) {
      text.replace(first, longest.first,
                   fmt::format("{}{:04x}", kStandIn, longest.second & 0xffff));
      first += kStandIn.size() + kStandInDigits - 1;
      has_changed = true;
    }
  }
  return has_changed;
}

bool ErasedUsers::mask_owner(std::string& user, std::string& team) const {
  if (!includes(user)) {
    return false;
  }
  const bool has_changed = mask_user(user);
  return mask_names(team) || has_changed;
}

bool ErasedUsers::mask_own(Descriptors& descriptors) const {
  bool has_changed = mask_user(descriptors.user);
  has_changed |= mask_names(descriptors.team);
  for (std::string* const text :
       {&descriptors.workload, &descriptors.run, &descriptors.model, &descriptors.job_class}) {
    has_changed |= mask_words(*text);
  }
  for (auto& [name, value] : descriptors.features) {
    if (auto* const text = std::get_if<std::string>(&value)) {
      has_changed |= mask_words(*text);
    }
  }
  return has_changed;
}

bool ErasedUsers::mask_own(JobEvent& event) const {
  const bool has_changed = mask_words(event.reason);
  if (!event.descriptors) {
    return has_changed;
  }
  // Few events have a name, so the list of nodes, which may be long, is copied only for those.
  const Descriptors& stated = *event.descriptors;
  if (Descriptors texts{.workload = stated.workload,
                        .model = stated.model,
                        .run = stated.run,
                        .job_class = stated.job_class,
                        .user = stated.user,
                        .team = stated.team,
                        .features = stated.features};
      !mask_own(texts)) {
    return has_changed;
  }
  auto masked = std::make_shared<Descriptors>(stated);
  mask_own(*masked);
  event.descriptors = std::move(masked);
  return true;
}

/// `covers` is a list's, such as `partition=gpu,user=ada`.
bool ErasedUsers::mask_filter(std::string& covers) const {
  bool has_changed = false;
  std::vector<std::string> terms;
  for (std::string_view rest = covers; !rest.empty();) {
    std::string& term = terms.emplace_back(take_until(rest, ','));
    const std::string key = term.substr(0, term.find('=') + 1);
    if (std::string value = term.substr(key.size());
        (key.ends_with("user=") || key == "account=") && mask_names(value)) {
      term = key + value;
      has_changed = true;
    }
  }
  if (has_changed) {
    covers = fmt::to_string(fmt::join(terms, ","));
  }
  return has_changed;
}

bool ErasedUsers::mask(Event& event) const {
  if (empty()) {
    return false;
  }
  if (auto* const message = std::get_if<JobMessage>(&event.body)) {
    return includes(user_of(message->event)) && mask_own(message->event);
  }
  if (auto* const list = std::get_if<JobList>(&event.body)) {
    return mask_filter(list->covers);
  }
  auto* const change = std::get_if<HistoryChange>(&event.body);
  return change != nullptr && mask_names(change->source);
}

}  // namespace fleetpulse
