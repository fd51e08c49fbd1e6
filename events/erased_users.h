#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>

#include "events/event.h"

namespace fleetpulse {

/// The user of every job whose own was erased.
inline constexpr std::string_view kErasedUser = "erased";

/// Stands for a name in its erasure, which must recognise the name without holding it. It is the
/// same in every release. It is no secret: anyone can test a guess against it.
std::string digest_of_user(std::string_view name);
bool is_user_digest(std::string_view text);

/// Takes erased users' names out of events and text. Each `mask` returns whether it changed
/// anything, and masking twice changes nothing more.
class ErasedUsers {
 public:
  /// `digest` is from `digest_of_user`.
  void add(std::string_view digest);
  bool empty() const { return digests_.empty(); }
  std::size_t size() const { return digests_.size(); }

  /// Replaces a name that is all of `user` with kErasedUser.
  bool mask_user(std::string& user) const;

  /// Replaces each name that stands between characters other than letters and digits, as in
  /// `nlp/ada/train`. Each name has a stand-in of its own, so that two users' runs stay apart.
  bool mask_words(std::string& text) const;

  bool mask(Descriptors& descriptors) const;
  bool mask(JobEvent& event) const;

  /// Leaves the names of jobs, pods and teams, which facts are filed under.
  bool mask(Event& event) const;

 private:
  std::unordered_set<std::uint64_t> digests_;
};

}  // namespace fleetpulse
