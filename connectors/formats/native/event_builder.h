#pragma once

#include <memory>
#include <optional>

#include "connectors/formats/decoder.h"
#include "connectors/formats/native/field_reader.h"
#include "connectors/formats/native/record.h"

namespace fleetpulse::formats {

/// Turns records into events, by the declarations in events/ and the rules that span fields.
class EventBuilder {
 public:
  /// Fills in a new `event`, or gives a rejection without its line and text. `arrival` is used in
  /// place of `options.arrival`.
  std::optional<Rejection> build(const Record& record, NumberReader& numbers,
                                 const DecodeOptions& options, Time arrival, Event& event);

 private:
  /// Null if no descriptor is present.
  std::shared_ptr<const Descriptors> share(Descriptors&& descriptors);

  /// The latest descriptors, which the next event shares if its own are equal.
  std::shared_ptr<const Descriptors> descriptors_;
};

}  // namespace fleetpulse::formats
