// The CSV of `nvidia-smi --query-gpu=... --format=csv`, with or without `nounits`. It names no
// host, so that comes from a column that was added, the `host: ` that pdsh and clush put before
// each line, or the source's `node`.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/format.h"
#include "connectors/formats/input/lines.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

struct SmiReading {
  std::string_view heading;
  Field field;
  std::string_view unit;
  double times = 1;  ///< With `over`, from that unit to the field's.
  double over = 1;
};

/// Of two for one field, the first that has a value counts.
constexpr auto kSmiReadings = std::to_array<SmiReading>({
    {"utilization.gpu", declared_field("util"), "%", 1, 100},
    {"memory.used", declared_field("memory_bytes"), "MiB", kMebibyte},
    {"power.draw", Field::kWatts, "W"},
    {"power.draw.average", Field::kWatts, "W"},
    {"power.draw.instant", Field::kWatts, "W"},
});

using SmiCells = std::vector<std::string_view>;

std::string_view unquoted(std::string_view cell) {
  cell = trim(cell);
  const bool is_quoted = cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"');
  return is_quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

/// Removes the `host: ` of a parallel shell from the line, and returns the host.
std::string_view take_host(std::string_view& line) {
  const std::size_t end = line.find_first_of(", ");
  if (end == std::string_view::npos || end < 2 || line.substr(end - 1, 2) != ": ") {
    return {};
  }
  const std::string_view host = line.substr(0, end - 1);
  line = trim(line.substr(end));
  return host;
}

/// A spreadsheet may have saved the table with semicolons or tabs.
char smi_separator(std::string_view header) {
  const std::size_t found = header.find_first_of(",;\t");
  return found == std::string_view::npos ? ',' : header[found];
}

SmiCells smi_cells(std::string_view line, char separator) {
  SmiCells cells;
  bool is_quoted = false;
  std::size_t start = 0;
  for (std::size_t index = 0; index <= line.size() && cells.size() < kMaxColumns; ++index) {
    if (index == line.size() || (line[index] == separator && !is_quoted)) {
      cells.push_back(unquoted(line.substr(start, index - start)));
      start = index + 1;
    } else if (line[index] == '"') {
      is_quoted = !is_quoted;
    }
  }
  return cells;
}

/// `power.draw` for `power.draw [W]`.
std::string smi_heading(std::string_view cell) {
  return absl::AsciiStrToLower(std::string{trim(cell.substr(0, cell.find('[')))});
}

bool is_smi_reading(std::string_view cell) {
  return std::ranges::count(kSmiReadings, smi_heading(cell), &SmiReading::heading) > 0;
}

bool is_smi_header(std::string_view line) {
  return std::ranges::any_of(smi_cells(line, smi_separator(line)), is_smi_reading);
}

bool claims_smi(std::string_view line, const DecodeOptions& options) {
  take_host(line);
  // A table that the user has mapped is read as the settings say.
  return source_of(options).csv.headings.empty() && is_smi_header(line);
}

/// Reads the rows of one input, each by the header above it.
class SmiTable {
 public:
  explicit SmiTable(Output& output) : output_(output) {
    for (const std::string& column : source_of(output.options()).columns) {
      headings_.push_back(smi_heading(column));
    }
  }

  void read(std::string_view line) {
    const std::string_view host = take_host(line);
    cells_ = smi_cells(line, separator_);
    if (std::ranges::all_of(cells_, &std::string_view::empty)) {
      return;
    }
    if (is_smi_header(line)) {
      separator_ = smi_separator(line);
      headings_.clear();
      for (const std::string_view cell : smi_cells(line, separator_)) {
        headings_.push_back(smi_heading(cell));
      }
    } else if (headings_.empty()) {
      output_.reject({.cause = "there is no header; leave out noheader, or list the fields of "
                               "--query-gpu in the setting columns"});
    } else if (cells_.size() != headings_.size()) {
      output_.reject({.cause = "the line has " + std::to_string(cells_.size()) +
                               " values, and the header " + std::to_string(headings_.size())});
    } else {
      read_row(host);
    }
  }

 private:
  /// The first of these columns that has a value, which nvidia-smi's `[N/A]` and the like are not.
  std::string_view cell(std::initializer_list<std::string_view> headings) const {
    for (const std::string_view heading : headings) {
      const auto found = std::ranges::find(headings_, heading);
      const std::string_view text =
          found == headings_.end() ? ""
                                   : cells_[static_cast<std::size_t>(found - headings_.begin())];
      if (!is_gap(text) && !text.starts_with('[')) {
        return text;
      }
    }
    return {};
  }

  /// Returns false if the row was rejected or skipped.
  bool add_readings(Draft& draft) {
    for (const SmiReading& reading : kSmiReadings) {
      const std::string_view text = cell({reading.heading});
      if (text.empty() || draft.record().has(reading.field)) {
        continue;
      }
      const std::size_t unit = text.ends_with(reading.unit) ? reading.unit.size() : 0;
      const auto value = numbers_.read(trim(text.substr(0, text.size() - unit))).number;
      if (!value || (reading.over == 100 && *value > 100)) {
        output_.reject(
            unexpected_value(reading.heading, text, "a reading in " + std::string{reading.unit}));
        return false;
      }
      draft.number(reading.field, *value * reading.times / reading.over);
    }
    const bool has_any = std::ranges::any_of(
        kSmiReadings, [&](const SmiReading& reading) { return draft.record().has(reading.field); });
    if (!has_any) {
      output_.skip(SkipReason::kNullReading);
    }
    return has_any;
  }

  /// Absent if the row was rejected.
  std::optional<Time> row_time() {
    if (std::ranges::count(headings_, "timestamp") == 0) {
      // One poll shows each GPU once. More than that is a log, which must have its own times.
      if (polled_.emplace(node_, gpu_).second) {
        return output_.time_seen();
      }
      output_.reject_field("timestamp",
                           "is missing, and this GPU has a row already; add it to --query-gpu",
                           RejectReason::kMissingField);
      return std::nullopt;
    }
    const std::string_view text = cell({"timestamp"});
    std::string dashed{text};
    std::ranges::replace(dashed, '/', '-');
    const std::optional<Time> time = parse_time(dashed, output_.options().time_zone);
    if (!time) {
      output_.reject(unexpected_value("timestamp", text, "a time such as 2026/03/01 10:00:00.000"));
      return std::nullopt;
    }
    return output_.settle_time(time);
  }

  void read_row(std::string_view host) {
    node_ = cell({"node", "hostname", "host"});
    node_ = node_.empty() ? host : node_;
    node_ = node_.empty() ? source_of(output_.options()).node : node_;
    gpu_ = cell({"index", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id"});
    if (node_.empty() || gpu_.empty()) {
      output_.reject_field(node_.empty() ? "node" : "index",
                           node_.empty() ? "is missing: nvidia-smi names no host, so give the "
                                           "setting node, or add a column hostname"
                                         : "is missing; add it to --query-gpu",
                           RejectReason::kMissingField);
      return;
    }
    if (const std::optional<Time> time = row_time()) {
      Draft draft{"gpu.sample", time};
      if (add_readings(draft)) {
        output_.emit(draft.text(Field::kNode, node_)
                         .text(Field::kGpu, gpu_)
                         .text(Field::kHardware, cell({"name", "gpu_name"}))
                         .text(Field::kJob, source_of(output_.options()).job));
      }
    }
  }

  Output& output_;
  NumberReader numbers_;
  char separator_ = ',';
  std::vector<std::string> headings_;
  std::set<std::pair<std::string, std::string>> polled_;  // By node and GPU.

  // Of the row in hand.
  SmiCells cells_;
  std::string_view node_;
  std::string_view gpu_;
};

class SmiReader final : public FormatReader {
 public:
  void decode(Input& input, Output& output) override {
    SmiTable table{output};
    for_each_line(input, output, [&](std::string_view line) { table.read(line); });
  }
};

}  // namespace

const FormatEntry kNvidiaSmiFormat{.format = Format::kNvidiaSmi,
                                   .claims_input = claims_smi,
                                   .make_reader = make_reader<SmiReader>};

}  // namespace fleetpulse::formats
