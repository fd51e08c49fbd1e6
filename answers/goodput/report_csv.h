#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "answers/csv.h"

namespace fleetpulse::answers {

/// A row for each group; without groups, one for the whole. The columns are those that
/// descriptions.cc declares. The report's JSON may come in parts, and one group is held at a time.
class ReportCsvWriter {
 public:
  ReportCsvWriter();
  ~ReportCsvWriter();

  /// The rows of the groups that end in this part, after the header if they are the first.
  std::string add(std::string_view part);
  /// Takes the last part.
  Csv finish(std::string_view part);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::answers
