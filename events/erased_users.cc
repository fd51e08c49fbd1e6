#include "events/erased_users.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace fleetpulse {
namespace {

// FNV-1a, which can be extended a byte at a time.
constexpr std::uint64_t kEmptyDigest = 0xcbf29ce484222325;
constexpr std::size_t kDigestLength = 16;
/// A longer name is found only where it is a whole `user`.
constexpr std::size_t kLongestNameInText = 128;
constexpr std::string_view kStandIn = "erased-";
constexpr std::size_t kStandInDigits = 4;

constexpr std::uint64_t extend(std::uint64_t digest, char byte) {
  return (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
}

std::uint64_t digest_value(std::string_view name) {
  std::uint64_t digest = kEmptyDigest;
  for (const char byte : name) {
    digest = extend(digest, byte);
  }
  return digest;
}

bool is_in_word(char byte) {
  return absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
}

}  // namespace

std::string digest_of_user(std::string_view name) {
  return fmt::format("{:016x}", digest_value(name));
}

bool is_user_digest(std::string_view text) {
  return text.size() == kDigestLength && std::ranges::all_of(text, absl::ascii_isxdigit);
}

void ErasedUsers::add(std::string_view digest) {
  std::uint64_t value = 0;
  std::from_chars(digest.data(), digest.data() + digest.size(), value, 16);
  digests_.insert(value);
}

bool ErasedUsers::mask_user(std::string& user) const {
  if (user == kErasedUser || !digests_.contains(digest_value(user))) {
    return false;
  }
  user = kErasedUser;
  return true;
}

bool ErasedUsers::mask_words(std::string& text) const {
  bool has_changed = false;
  for (std::size_t first = 0; first < text.size(); ++first) {
    if (first > 0 && is_in_word(text[first - 1])) {
      continue;
    }
    if (std::string_view{text}.substr(first).starts_with(kStandIn)) {
      first += kStandIn.size();  // Its digits are nobody's name.
      continue;
    }
    std::uint64_t digest = kEmptyDigest;
    std::pair<std::size_t, std::uint64_t> longest;
    for (std::size_t last = first; last < std::min(text.size(), first + kLongestNameInText);
         ++last) {
      digest = extend(digest, text[last]);
      if ((last + 1 == text.size() || !is_in_word(text[last + 1])) && digests_.contains(digest)) {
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

bool ErasedUsers::mask(Descriptors& descriptors) const {
  const bool is_theirs = mask_user(descriptors.user);
  // Erasing `ada` must leave the workloads of `ada.lee` alone.
  if (std::string other = descriptors.user; mask_words(other)) {
    return is_theirs;
  }
  bool has_changed = is_theirs;
  has_changed |= mask_words(descriptors.workload);
  has_changed |= mask_words(descriptors.run);
  if (descriptors.user.empty() || descriptors.user == kErasedUser) {
    has_changed |= mask_words(descriptors.model);
    for (auto& [name, value] : descriptors.features) {
      if (auto* const text = std::get_if<std::string>(&value)) {
        has_changed |= mask_words(*text);
      }
    }
  }
  return has_changed;
}

bool ErasedUsers::mask(JobEvent& event) const {
  const bool has_changed = mask_words(event.reason);
  if (!event.descriptors) {
    return has_changed;
  }
  // Few events have a name, so the list of nodes, which may be long, is copied only for those.
  const Descriptors& stated = *event.descriptors;
  if (Descriptors texts{.workload = stated.workload,
                        .model = stated.model,
                        .run = stated.run,
                        .user = stated.user,
                        .features = stated.features};
      !mask(texts)) {
    return has_changed;
  }
  auto masked = std::make_shared<Descriptors>(stated);
  mask(*masked);
  event.descriptors = std::move(masked);
  return true;
}

bool ErasedUsers::mask(Event& event) const {
  if (empty()) {
    return false;
  }
  bool has_changed = false;
  if (auto* const message = std::get_if<JobMessage>(&event.body)) {
    has_changed = mask(message->event);
  } else if (auto* const of_node = std::get_if<NodeEvent>(&event.body)) {
    has_changed = mask_words(of_node->reason);
    has_changed |= mask_words(of_node->message);
  } else if (auto* const sample = std::get_if<InferenceSample>(&event.body)) {
    has_changed = mask(sample->serving);
  } else if (auto* const list = std::get_if<JobList>(&event.body)) {
    has_changed = mask_words(list->covers);
    for (ListedJob& entry : list->jobs) {
      has_changed |= mask_words(entry.reason);
    }
  } else if (auto* const change = std::get_if<HistoryChange>(&event.body)) {
    has_changed = mask_words(change->source);
  }
  return has_changed;
}

}  // namespace fleetpulse
