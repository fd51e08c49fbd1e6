#pragma once

#include <memory>
#include <optional>

#include "connectors/formats/decoder.h"
#include "connectors/formats/field_reader.h"
#include "connectors/formats/record.h"

namespace fleetpulse::formats {

/// The native event contract (docs/events.md): which fields each type has, and what they may hold.
class EventBuilder {
 public:
  /// Fills in a new `event`, or says why the record is none, leaving out the line and text.
  /// `arrival` stands in for that of `options`.
  std::optional<Rejection> build(const Record& record, NumberReader& numbers,
                                 const DecodeOptions& options, Time arrival, Event& event);

 private:
  std::shared_ptr<const Descriptors> share_descriptors(const Record& record, FieldReader& fields);

  /// The latest descriptors, which the next event shares if its own are equal.
  std::shared_ptr<const Descriptors> descriptors_;
};

}  // namespace fleetpulse::formats
