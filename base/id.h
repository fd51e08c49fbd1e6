#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <functional>

namespace fleetpulse {

/// A number that identifies one kind of thing: `using TeamId = Id<struct TeamTag>`. An id reads as
/// its integer, so it can index a vector. An integer becomes an id only explicitly, and ids of two
/// kinds neither convert nor compare.
template <class Tag, std::integral Number = std::size_t>
class Id {
 public:
  Id() = default;
  constexpr explicit Id(Number value) : value_(value) {}
  template <class OtherTag, class OtherNumber>
  explicit Id(const Id<OtherTag, OtherNumber>&) = delete;

  constexpr Number value() const { return value_; }
  constexpr operator Number() const { return value_; }

  constexpr Id& operator++() { return *this = Id{value_ + 1}; }
  constexpr Id& operator--() { return *this = Id{value_ - 1}; }
  constexpr Id operator++(int) { return Id{value_++}; }

  bool operator==(const Id&) const = default;
  auto operator<=>(const Id&) const = default;
  template <class OtherTag, class OtherNumber>
  bool operator==(const Id<OtherTag, OtherNumber>&) const = delete;
  template <class OtherTag, class OtherNumber>
  void operator<=>(const Id<OtherTag, OtherNumber>&) const = delete;

 private:
  Number value_ = 0;
};

}  // namespace fleetpulse

template <class Tag, class Number>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the standard allows this specialisation.
struct std::hash<fleetpulse::Id<Tag, Number>> : std::hash<Number> {};
