#include "daemon/config/rack_file.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <ranges>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "base/enum_names.h"
#include "base/nearest_name.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/rows.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "daemon/config/config.h"
#include "events/limits.h"
#include "events/node_name.h"

namespace fleetpulse::config {
enum class RackColumn : std::uint8_t { kRack, kBoard, kKind, kGpus, kWatts, kNodes, kPinned };
}

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::config::RackColumn> =
    names("rack", "board", "kind", "gpus", "watts", "nodes", "pinned");

namespace fleetpulse::config {
namespace {

using absl::StrCat;
using enum RackColumn;
using formats::fold_heading;

constexpr std::size_t kMaxMistakes = 5;
constexpr std::size_t kMaxRacks = 100'000;
constexpr std::size_t kMaxNodes = 2'000'000;
constexpr auto kYes = names("yes", "y", "true", "1", "x", "pinned");
constexpr auto kNo = names("", "no", "n", "false", "0");

/// What the header of a rack file says. Columns with other headings are ignored.
struct RackHeader {
  char separator = ',';
  EnumMap<RackColumn, std::optional<std::size_t>> positions;
  std::size_t named_cells = 0;  ///< Up to the last heading that is not blank.
  double watts_per_unit = 1;
  std::string problem;  ///< Why the rows below cannot be read; empty if they can.
};

std::optional<RackColumn> column_headed(std::string_view heading) {
  static const std::map<std::string, RackColumn> synonyms{
      {"rackid", kRack}, {"rackname", kRack}, {"switchboard", kBoard},
      {"type", kKind},   {"gpucount", kGpus}, {"power", kWatts},
      {"load", kWatts},  {"hosts", kNodes},   {"nodelist", kNodes}};
  const auto [label, unit] = formats::split_unit(heading);
  if (label.empty() && formats::watts_per(unit)) {
    return kWatts;
  }
  const std::string folded = fold_heading(label);
  const auto synonym = synonyms.find(folded);
  const auto column = synonym != synonyms.end() ? synonym->second : from_name<RackColumn>(folded);
  return column && formats::watts_per(unit) ? kWatts : column;  // `Rack (kW)` is a load.
}

void add_column(RackColumn column, std::size_t position, std::string_view heading,
                RackHeader& header) {
  if (header.positions[column]) {
    header.problem = quote(heading) + " is a second column of " + std::string(name_of(column));
  }
  header.positions[column] = position;
  const std::string_view unit = formats::split_unit(heading).unit;
  if (column != kWatts || unit.empty()) {
    return;
  }
  if (const auto factor = formats::watts_per(unit)) {
    header.watts_per_unit = *factor;
  } else {
    header.problem = "the column " + quote(heading) + " must be in W, kW or MW";
  }
}

/// Unknown columns are ignored, but a misspelt `pinned` would let a plan move racks that must stay.
void refuse_misspellings(const formats::CsvRow& row, RackHeader& header) {
  for (std::size_t position = 0; position < row.size(); ++position) {
    const auto meant = nearest_name(row[position], kNames<RackColumn>);
    if (meant && !column_headed(row[position]) &&
        !header.positions[*from_name<RackColumn>(*meant)]) {
      header.problem =
          quote(row[position]) + " is not a known column; did you mean " + quote(*meant) + "?";
    }
  }
}

/// Nothing unless `line` has a heading for racks and at least one other known heading.
std::optional<RackHeader> parse_rack_header(std::string_view line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    formats::Input input{line};
    formats::CsvRow row;
    if (row.read(input, separator)) {
      continue;
    }
    RackHeader header{.separator = separator, .named_cells = row.used_cells()};
    for (std::size_t position = 0; position < row.size(); ++position) {
      if (const auto column = column_headed(row[position])) {
        add_column(*column, position, row[position], header);
      }
    }
    const auto known = std::ranges::count_if(header.positions.values,
                                             [](auto position) { return position.has_value(); });
    if (header.positions[kRack] && known > 1) {
      refuse_misspellings(row, header);
      return header;
    }
  }
  return std::nullopt;
}

/// A mistake in the row that is being read.
struct Mistake : std::runtime_error {
  using std::runtime_error::runtime_error;
};

bool is_among(std::span<const std::string_view> words, std::string_view text) {
  return std::ranges::count(words, fold_heading(text)) > 0;
}

class RackReader {
 public:
  RackReader(std::istream& stream, std::string file, const BoardSpecs& boards, bool full_node_names)
      : input_{stream}, file_{std::move(file)}, boards_{boards}, full_names_{full_node_names} {}

  std::vector<Rack> read() && {
    while (input_.has(0) && mistakes_.size() < kMaxMistakes) {
      read_line();
    }
    if (!header_) {
      mistakes_.push_back(file_ + ": has no header, such as rack,board,kind,gpus,watts,nodes");
    } else if (numbers_.may_have_misread_point()) {
      mistakes_.push_back(file_ + ": has both decimal points and decimal commas; keep to one");
    }
    if (!mistakes_.empty()) {
      throw ConfigError(absl::StrJoin(mistakes_, ". Also "));
    }
    return std::move(racks_);
  }

 private:
  void read_line() {
    const std::string_view line = input_.line_at(0, kMaxRecordBytes);
    std::size_t end = line.size();
    std::int64_t lines = 1;
    try {
      if (auto header = parse_rack_header(line.substr(0, kMaxHeaderBytes))) {
        use_header(std::move(*header));
      } else if (header_ && header_->problem.empty() && !line.starts_with("# ")) {
        if (const auto failure = row_.read(input_, header_->separator)) {
          throw Mistake(failure->cause);
        }
        end = row_.end();
        lines = row_.lines();
        read_row();
      }
    } catch (const Mistake& mistake) {
      mistakes_.push_back(StrCat(file_, ":", line_, ": ", mistake.what()));
    }
    const bool is_crlf = input_.peek(end) == '\r' && input_.peek(end + 1) == '\n';
    input_.consume(std::min(end + (is_crlf ? 2 : 1), input_.window().size()));
    line_ += lines;
  }

  void use_header(RackHeader header) {
    numbers_ = NumberReader{header.separator == ';'};
    header_ = std::move(header);
    if (!header_->problem.empty()) {
      throw Mistake(header_->problem);
    }
  }

  void read_row() {
    if (row_.used_cells() == 0 || (formats::is_total(row_[0]) && cell(kBoard).empty())) {
      return;
    }
    if (row_.used_cells() > header_->named_cells) {
      throw Mistake(StrCat("the header has ", header_->named_cells, " cells and this row ",
                           row_.used_cells(), "; put quotes around a list of nodes"));
    }
    Rack rack{.name = name(kRack),
              .board = board(),
              .kind = kind(),
              .gpus = number(kGpus, kMaxGpus),
              .watts = number(kWatts, kMaxWatts),
              .pinned = pinned()};
    rack.nodes = nodes(rack.full_node_names);
    check(rack);
    racks_.push_back(std::move(rack));
    check_names_are_new(racks_.back());
  }

  std::string_view cell(RackColumn column) const {
    const auto position = header_->positions[column];
    return position && !is_null_marker(row_[*position]) ? row_[*position] : "";
  }

  std::string name(RackColumn column) const {
    const std::string_view text = cell(column);
    if (!is_utf8(text)) {
      throw Mistake(quote(text) + " is not UTF-8; save the file as CSV UTF-8");
    }
    if (text.size() > kMaxNameBytes || text.find('\0') != std::string_view::npos) {
      throw Mistake(quote(text) + " is too long for a name, or holds a NUL");
    }
    return std::string{text};
  }

  std::string board() const {
    std::string board = name(kBoard);
    if (boards_.empty() || !header_->positions[kBoard] || boards_.contains(board)) {
      return board;
    }
    std::vector<std::string_view> known;
    for (const auto& [each, spec] : boards_) {
      known.emplace_back(each);
    }
    const auto nearest = nearest_name(board, known);
    throw Mistake(StrCat(
        "rack ", quote(cell(kRack)), " is on the unknown board ", quote(board),
        nearest ? "; did you mean " + quote(*nearest) + "?" : "; add it to the cluster's boards"));
  }

  RackKind kind() const {
    const auto kind = from_name<RackKind>(fold_heading(cell(kKind)));
    if (!kind && header_->positions[kKind]) {
      throw Mistake("kind is " + quote(cell(kKind)) + ", but must be compute or service");
    }
    return kind.value_or(RackKind::kCompute);
  }

  bool pinned() const {
    if (!is_among(kYes, cell(kPinned)) && !is_among(kNo, cell(kPinned))) {
      throw Mistake("pinned is " + quote(cell(kPinned)) + ", but must be yes or no");
    }
    return is_among(kYes, cell(kPinned));
  }

  std::optional<double> number(RackColumn column, double greatest) {
    std::string_view digits = cell(column);
    if (digits.empty()) {
      return std::nullopt;
    }
    double factor = 1;
    if (column == kWatts) {
      const std::size_t end = digits.find_last_of("0123456789") + 1;
      const auto own_unit = formats::watts_per(trim(digits.substr(end)));
      factor = own_unit.value_or(header_->watts_per_unit);
      digits = own_unit ? digits.substr(0, end) : digits;
    }
    const auto [value, ambiguous] = numbers_.read(digits);
    if (!value || *value < 0 || *value * factor > greatest) {
      throw Mistake(StrCat(std::string{name_of(column)}, " is ", quote(cell(column)),
                           ambiguous ? ", which can be read two ways; leave out thousands marks"
                                     : StrCat(", but must be a number from 0 to ", greatest)));
    }
    return rescale(*value, factor);
  }

  /// The rack's nodes. If names are shortened, those that had a domain are added to `full_names`.
  std::vector<std::string> nodes(std::vector<std::string>& full_names) const {
    formats::Hostlist list = formats::expand_hostlist(cell(kNodes));
    if (list.failure) {
      throw Mistake("nodes " + list.failure->cause);
    }
    if (!full_names_) {
      for (std::string& node : list.names) {
        shorten_node_name(node, full_names);
      }
      formats::sort_distinct(list.names);
    }
    return std::move(list.names);
  }

  void check(const Rack& rack) const {
    if (rack.name.empty()) {
      throw Mistake("the rack has no name");
    }
    if (rack.kind == RackKind::kService && rack.gpus > 0) {
      throw Mistake("rack " + quote(rack.name) + " has GPUs, so its kind must be compute");
    }
    if (rack.watts && rack.gpus && *rack.watts < kLeastWattsPerGpu * *rack.gpus) {
      throw Mistake(StrCat("rack ", quote(rack.name), " draws ", *rack.watts, " W for ", *rack.gpus,
                           " GPUs; if the unit is kilowatts, head the column \"power (kW)\""));
    }
    if (racks_.size() == kMaxRacks || rack_of_node_.size() + rack.nodes.size() > kMaxNodes) {
      throw ConfigError(StrCat(file_, ":", line_, ": a cluster has at most ", kMaxRacks,
                               " racks and ", kMaxNodes, " nodes"));
    }
  }

  void check_names_are_new(const Rack& rack) {
    if (const auto [first, is_new] = line_of_rack_.emplace(rack.name, line_); !is_new) {
      throw Mistake(StrCat("rack ", quote(rack.name), " is also on line ", first->second));
    }
    for (const std::string_view node : most_exact_names(rack.nodes, rack.full_node_names)) {
      const std::string short_name{short_node_name(node)};
      const auto [first, last] = rack_of_node_.equal_range(short_name);
      for (const auto& [same_short_name, placed] : std::ranges::subrange(first, last)) {
        if (may_be_same_node(placed.node, node) && placed.rack != rack.name) {
          throw Mistake(StrCat("node ", quote(node), " is in two racks: ", quote(rack.name),
                               ", and ", quote(placed.rack), " on line ",
                               line_of_rack_.at(placed.rack)));
        }
      }
      rack_of_node_.emplace(short_name, Placement{std::string{node}, rack.name});
    }
  }

  formats::Input input_;
  std::string file_;
  const BoardSpecs& boards_;
  bool full_names_;

  std::int64_t line_ = 1;
  std::optional<RackHeader> header_;  ///< Lines above the first header are skipped as titles.
  formats::CsvRow row_;
  NumberReader numbers_;

  std::vector<Rack> racks_;
  std::unordered_map<std::string, std::int64_t> line_of_rack_;
  struct Placement {
    std::string node;
    std::string rack;
  };
  std::unordered_multimap<std::string, Placement> rack_of_node_;  ///< By short name.
  std::vector<std::string> mistakes_;
};

}  // namespace

std::vector<Rack> read_rack_file(const std::filesystem::path& file, const BoardSpecs& boards,
                                 bool full_node_names) {
  std::ifstream stream{file, std::ios::binary};
  return RackReader{stream, file.string(), boards, full_node_names}.read();
}

}  // namespace fleetpulse::config
