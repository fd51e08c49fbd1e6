#pragma once

// Each field of an event is declared once, in the `kDeclarations` below its struct:
//
//     field(3, "gpu_util", &JobEvent::gpu_util, {.optional = "job.progress", .most = 1}),
//
// Reading (JSON, CSV and every other format), merging duplicates, writing native JSON, storing and
// the JSON Schema all follow from that line. To add a field, add a member and a line with the next
// free number; a member without a line fails to compile. The number is the field's place in the
// store's format, so it never changes. The order of the lines is the order of the keys in JSON.
//
// Rules that span fields are plain code, in duplicates.cc and
// connectors/formats/native/event_builder.cc.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "events/event_type.h"
#include "events/limits.h"

namespace fleetpulse::events {

/// What a field holds, where its member's C++ type leaves that open. An `std::int32_t` is always
/// a rank or a count of ranks, up to `kMaxGpus`.
enum class Holds : std::uint8_t {
  kPlain,       ///< A string is a short name, and a number is not negative.
  kIdentifier,  ///< A name or a whole number.
  kFreeText,    ///< Cut short, rather than rejected, if it is very long.
  kNodeName,    ///< Loses its domain, unless the source keeps full names.
  kGpuIndices,  ///< See events/gpu_indices.h.
  kPastTime,    ///< A time before the event's own, by no more than `kMaxSpan`.
};

enum class Zero : std::uint8_t {
  kAllowed,
  kRejected,  ///< For limits, where 0 is some tool's way to write "none".
  kUnknown,   ///< Left out of JSON.
};

/// Which value is kept when two reports of one event differ.
enum class Merge : std::uint8_t {
  kGreater,      ///< An absent value is less than any other.
  kLesser,       ///< For enums that list the most telling value first.
  kGreaterName,  ///< An optional enum, compared by its public name.
  kIdentity,     ///< The field tells events apart, so duplicates agree on it.
  kByRule,       ///< Merged together with other fields, in duplicates.cc.
};

/// The rules of one field. No event type carries a field that is neither required nor optional.
struct FieldRules {
  EventTypeSet required;
  EventTypeSet optional;
  Holds holds = Holds::kPlain;
  std::span<const std::string_view> choices;  ///< All the values of a string, if they are fixed.
  double most = kMaxQuantity;                 ///< Of a number; in seconds, of a duration.
  Zero zero = Zero::kAllowed;
  Merge merge = Merge::kGreater;
  std::string_view about;  ///< The description in the schema.

  /// `type` is a position in `kEventTypes`.
  constexpr bool is_on(std::size_t type) const {
    return required.contains(type) || optional.contains(type);
  }
};

/// The rules of `revision`, on each kind of event that can be corrected.
inline constexpr FieldRules kRevisionRules{
    .optional = "*",
    .most = kMaxStep,
    .zero = Zero::kUnknown,
    .merge = Merge::kByRule,
    .about = "The event replaces its duplicates of a lower revision. By default 0"};

template <class Member>
struct Declaration {
  std::size_t number;
  const char* name;  ///< Empty for a member that is not a key of its own.
  Member member;
  FieldRules rules;
};

/// A member that is read from, and written to, the key `name`. Two keys may share one member, and
/// then share its number.
template <class Member>
constexpr Declaration<Member> field(std::size_t number, const char* name, Member member,
                                    FieldRules rules) {
  return {number, name, member, rules};
}

/// A member without a key of its own: a struct whose declared fields are keys of the event, or a
/// value that code sets, such as the `type` and `time` that all events begin with.
template <class Member>
constexpr Declaration<Member> keyless(std::size_t number, Member member,
                                      Merge merge = Merge::kGreater) {
  return {number, "", member, {.merge = merge}};
}

namespace detail {

template <std::size_t kIndex, class Value>
struct Slot {
  Value value;
};

template <std::size_t kIndex, class Value>
constexpr const Value& value_at(const Slot<kIndex, Value>& slot) {
  return slot.value;
}

template <class Indices, class... Values>
struct Slots;

template <std::size_t... kIndex, class... Values>
struct Slots<std::index_sequence<kIndex...>, Values...> : Slot<kIndex, Values>... {
  /// Calls `function` with all the values.
  template <class Function>
  constexpr auto apply(Function function) const {
    return function(Slot<kIndex, Values>::value...);
  }
};

}  // namespace detail

/// Declarations of members of any types. An `std::tuple` would take far longer to compile, in
/// nearly every file of the project.
template <class... Members>
struct FieldList : detail::Slots<std::index_sequence_for<Members...>, Declaration<Members>...> {
  constexpr explicit FieldList(Declaration<Members>... each)
      : detail::Slots<std::index_sequence_for<Members...>, Declaration<Members>...>{{each}...} {}
};

/// A FieldList of `field` and `keyless` declarations. Specialised below each struct.
template <class Struct>
inline constexpr std::monostate kDeclarations;

template <class Struct>
concept Declared = !std::is_same_v<decltype(kDeclarations<Struct>), const std::monostate>;

/// One declaration as a type, so that code which is given it sees its parts as constants.
template <class Struct, std::size_t kIndex>
struct FieldAt {
  static constexpr const auto& kDeclaration = detail::value_at<kIndex>(kDeclarations<Struct>);
  static constexpr std::string_view kName = kDeclaration.name;
  static constexpr auto kMember = kDeclaration.member;
  static constexpr FieldRules kRules = kDeclaration.rules;
};

/// The names of a struct's declarations, in their order.
template <class Struct>
inline constexpr auto kDeclaredNames =
    kDeclarations<Struct>.apply([](const auto&... each) { return names(each.name...); });

namespace detail {

template <class Struct>
inline constexpr auto kNumbers =
    kDeclarations<Struct>.apply([](const auto&... each) { return std::array{each.number...}; });

template <class Struct>
using NumberSequence = std::make_index_sequence<std::ranges::max(kNumbers<Struct>) + 1>;

struct AnyValue {
  template <class Value>
  operator Value() const;  // NOLINT(google-explicit-constructor)
};

template <class Struct, std::size_t... kEach>
constexpr bool has_more_members_than(std::index_sequence<kEach...> /*count*/) {
  return requires { Struct{AnyValue{}, (void(kEach), AnyValue{})...}; };
}

template <class One, class Other>
constexpr bool numbers_agree(const Declaration<One>& one, const Declaration<Other>& other) {
  if constexpr (std::is_same_v<One, Other>) {
    return (one.number == other.number) == (one.member == other.member);
  } else {
    return one.number != other.number;
  }
}

template <class... Members>
constexpr bool all_numbers_agree(const Declaration<Members>&... all) {
  const auto agrees = [&](const auto& one) { return (numbers_agree(one, all) && ...); };
  return (agrees(all) && ...);
}

/// The position of the first declaration with this number. Out of range if there is none.
template <class Struct>
constexpr std::size_t index_of_number(std::size_t number) {
  return std::ranges::find(kNumbers<Struct>, number) - kNumbers<Struct>.begin();
}

template <class Struct, std::size_t... kNumber>
constexpr auto members_by_number(std::index_sequence<kNumber...> numbers) {
  static_assert(!has_more_members_than<Struct>(decltype(numbers){}),
                "a member of this struct is missing from its kDeclarations");
  static_assert(
      kDeclarations<Struct>.apply([](const auto&... all) { return all_numbers_agree(all...); }),
      "each member needs a number of its own");
  static_assert(((index_of_number<Struct>(kNumber) < kNumbers<Struct>.size()) && ...),
                "numbers must run from 0 without a gap");
  return std::tuple{FieldAt<Struct, index_of_number<Struct>(kNumber)>::kMember...};
}

}  // namespace detail

/// Pointers to all of a struct's members, by number. Using this checks the declarations.
template <Declared Struct>
inline constexpr auto kMembers =
    detail::members_by_number<Struct>(detail::NumberSequence<Struct>{});

/// Calls `visit(FieldAt<Struct, index>{})` for each declaration, in their order.
template <Declared Struct, class Visit>
constexpr void for_each_declared(Visit visit) {
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    (visit(FieldAt<Struct, kIndex>{}), ...);
  }(std::make_index_sequence<kDeclaredNames<Struct>.size()>{});
}

}  // namespace fleetpulse::events
