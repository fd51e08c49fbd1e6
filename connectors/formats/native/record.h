#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "connectors/formats/native/field.h"

namespace fleetpulse::formats {

/// A value as it was written. What it means depends on its field.
struct Value {
  enum class Kind : std::uint8_t {
    kText,
    kNumber,  ///< In JSON's notation.
    kCell,    ///< Text or a number: the format does not say.
    kBoolean,
    kList,
    kObject,
  };

  Kind kind = Kind::kText;
  std::string_view text;  ///< Valid UTF-8. Empty means absent.

  bool operator==(const Value&) const = default;
};

/// The keys of an element of `jobs`, and their values in that order.
inline constexpr auto kListedFields = fields_of<ListedJob>();
using ListedValues = std::array<Value, kListedFields.size()>;

/// One event's fields before they are checked: what every format of native events hands over.
/// It holds views, and is reused from one event to the next.
class Record {
 public:
  void clear() {
    present_ = 0;
    conflict_.reset();
    nodes.clear();
    features.clear();
    jobs.clear();
  }

  /// Ignores an absent value.
  void set(Field field, Value value) {
    if (value.text.empty()) {
      return;
    }
    if (has(field) && (*this)[field] != value) {
      conflict_ = field;
    }
    present_ |= bit(field);
    values_[field] = value;
  }

  bool has(Field field) const { return (present_ & bit(field)) != 0; }
  bool has_descriptors() const { return (present_ & kDescriptorBits) != 0; }
  Value operator[](Field field) const { return has(field) ? values_[field] : Value{}; }

  /// A field that was given two different values.
  std::optional<Field> conflict() const { return conflict_; }

  std::vector<Value> nodes;  ///< The elements, where `nodes` is a list.
  std::vector<std::pair<std::string_view, Value>> features;  ///< The members of `features`.
  std::vector<ListedValues> jobs;

 private:
  static_assert(kCount<Field> <= 128);
  using Bits = unsigned __int128;
  static constexpr Bits bit(Field field) { return Bits{1} << static_cast<unsigned>(field); }
  static constexpr Bits kDescriptorBits = [] {
    Bits bits = 0;
    for (const Field field : fields_of<Descriptors>()) {
      bits |= Bits{1} << static_cast<unsigned>(field);
    }
    return bits;
  }();

  Bits present_ = 0;
  EnumMap<Field, Value> values_;
  std::optional<Field> conflict_;
};

inline constexpr Value kListValue{Value::Kind::kList, "[...]"};
inline constexpr Value kObjectValue{Value::Kind::kObject, "{...}"};

}  // namespace fleetpulse::formats
