#include "daemon/config/rack_file.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "base/nearest_name.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/rows.h"
#include "connectors/formats/hostlist.h"
#include "connectors/formats/power/names.h"
#include "daemon/config/config.h"
#include "daemon/config/rack_columns.h"
#include "events/limits.h"
#include "events/node_name.h"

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

/// What is wrong with the row in hand.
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
    } else if (numbers_.regrets_a_point()) {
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
        adopt(std::move(*header));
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

  void adopt(RackHeader header) {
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
    claim_names(racks_.back());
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

  /// Adds those that have a domain to `full_names`.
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

  void claim_names(const Rack& rack) {
    if (const auto [first, is_new] = line_of_rack_.emplace(rack.name, line_); !is_new) {
      throw Mistake(StrCat("rack ", quote(rack.name), " is also on line ", first->second));
    }
    for (const std::string_view node : most_exact_names(rack.nodes, rack.full_node_names)) {
      const std::string short_name{short_node_name(node)};
      const auto [first, last] = rack_of_node_.equal_range(short_name);
      for (const auto& [same_short_name, claim] : std::ranges::subrange(first, last)) {
        if (may_be_same_node(claim.node, node) && claim.rack != rack.name) {
          throw Mistake(StrCat("node ", quote(node), " is in two racks: ", quote(rack.name),
                               ", and ", quote(claim.rack), " on line ",
                               line_of_rack_.at(claim.rack)));
        }
      }
      rack_of_node_.emplace(short_name, Claim{std::string{node}, rack.name});
    }
  }

  formats::Input input_;
  std::string file_;
  const BoardSpecs& boards_;
  bool full_names_;

  std::int64_t line_ = 1;
  std::optional<RackHeader> header_;  ///< Lines above the first are titles.
  formats::CsvRow row_;
  NumberReader numbers_;

  std::vector<Rack> racks_;
  std::unordered_map<std::string, std::int64_t> line_of_rack_;
  struct Claim {
    std::string node;
    std::string rack;
  };
  std::unordered_multimap<std::string, Claim> rack_of_node_;  ///< By short name.
  std::vector<std::string> mistakes_;
};

}  // namespace

std::vector<Rack> read_rack_file(const std::filesystem::path& file, const BoardSpecs& boards,
                                 bool full_node_names) {
  std::ifstream stream{file, std::ios::binary};
  return RackReader{stream, file.string(), boards, full_node_names}.read();
}

}  // namespace fleetpulse::config
