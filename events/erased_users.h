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

/// Empty if the event states none.
std::string_view user_of(const JobEvent& event);

/// Stands for a name in its erasure, which must recognise the name without holding it. It is the
/// same in every release. It is no secret: anyone can test a guess against it.
std::string digest_of_user(std::string_view name);
bool is_user_digest(std::string_view text);

/// Takes erased users' names out of their own facts. A name such as `llama` is also a word in other
/// people's, which stay as they are. Each `mask` returns whether it changed anything, and masking
/// twice changes nothing more.
class ErasedUsers {
 public:
  /// `digest` is from `digest_of_user`.
  void add(std::string_view digest);
  bool empty() const { return digests_.empty(); }
  std::size_t size() const { return digests_.size(); }

  /// Whether `user` is one of them, by name or as kErasedUser.
  bool includes(std::string_view user) const;

  /// Replaces a name that is all of `user` with kErasedUser.
  bool mask_user(std::string& user) const;

  /// For an erased user's own text. Replaces each name that stands between characters other than
  /// letters and digits, as in `nlp/ada/train` and `ada-sweep`. Each name has a stand-in of its
  /// own, so that two users' runs stay apart.
  bool mask_words(std::string& text) const;

  /// For text that may be anyone's. Like `mask_words`, but leaves a longer name such as
  /// `ada-boost`, `ada_2` or `ada.lee`.
  bool mask_names(std::string& text) const;

  /// If the user is one of them, masks it and a team that bears just that name, such as
  /// `users/ada`. Others may share a team such as `ada-lab`, which therefore stays.
  bool mask_owner(std::string& user, std::string& team) const;

  /// These take what is known to be an erased user's, even if it states no user.
  bool mask_own(Descriptors& descriptors) const;
  bool mask_own(JobEvent& event) const;

  /// Masks a job's event only if it states one of them as its user. Leaves the names of jobs and
  /// pods, which facts are filed under.
  bool mask(Event& event) const;

 private:
  /// A name does not end at one of `joiners` that has a letter or a digit on its other side.
  bool mask_between(std::string& text, std::string_view joiners) const;
  bool mask_filter(std::string& covers) const;

  std::unordered_set<std::uint64_t> digests_;
};

}  // namespace fleetpulse
