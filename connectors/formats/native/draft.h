#pragma once

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "connectors/formats/native/record.h"
#include "events/job_list.h"

namespace fleetpulse::formats {

/// A native event that another format puts together, for `Output::emit` to check like any other.
/// It copies what it is given. Empty text and empty optionals leave a field absent.
///
///     output.emit(Draft{"gpu.fault", line.time}.text(Field::kNode, line.host));
class Draft {
 public:
  Draft(std::string_view type, std::optional<Time> when);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  /// Bytes that are not UTF-8 are replaced. `Field::kNodes` takes a hostlist.
  Draft& text(Field field, std::string_view value);
  Draft& number(Field field, std::optional<double> value);
  Draft& time(Field field, std::optional<Time> value);
  Draft& feature(std::string_view name, std::string_view value);
  Draft& feature(std::string_view name, double value);
  /// Views `entries`, which must outlive the draft.
  Draft& jobs(const std::vector<const ListedJob*>& entries);

  const Record& record() const { return record_; }

 private:
  Value keep(std::string_view text);
  Value keep(double number);
  Draft& add_feature(std::string_view name, Value value);

  Record record_;
  std::forward_list<std::string> texts_;  ///< What `record_` views.
};

}  // namespace fleetpulse::formats
