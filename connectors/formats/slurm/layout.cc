#include "connectors/formats/slurm/layout.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/slurm/values.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

using enum SlurmColumn;

/// Only the letters and digits, in lower case.
std::string fold(std::string_view heading) {
  std::string folded = lower_case(heading);
  std::erase_if(folded, [](char byte) { return !absl::ascii_isalnum(byte); });
  return folded;
}

/// Headings that only squeue uses, in its header or its options.
constexpr WordTable<SlurmColumn> kSqueueHeadings{
    {"name", kJobName},    {"username", kUser},         {"st", kState},
    {"starttime", kStart}, {"eligibletime", kEligible}, {"submittime", kSubmit},
    {"endtime", kEnd},     {"tresalloc", kAllocTres},   {"statecompact", kState}};

constexpr auto kCommentHeadings =
    names("admincomment", "systemcomment", "constraints", "features", "extra", "command");

SlurmColumn column_headed(const std::string& folded) {
  static const auto columns = [] {
    std::map<std::string, SlurmColumn> all{{"statecomplete", kState}, {"statelong", kState}};
    for (const SlurmColumn column : all_values<SlurmColumn>()) {
      all.emplace(fold(name_of(column)), column);
    }
    return all;
  }();
  const auto found = columns.find(folded);
  const SlurmColumn other = is_one_of(folded, kCommentHeadings) ? kComment : kOther;
  return found != columns.end() ? found->second : look_up(kSqueueHeadings, folded).value_or(other);
}

/// The length, with both quotes, of the quoted cell that `line` begins with. 0 if there is none.
std::size_t quoted_length(std::string_view line, std::string_view delimiter) {
  std::size_t close = line.starts_with('"') ? line.find('"', 1) : std::string_view::npos;
  while (close != std::string_view::npos && line.substr(close).starts_with("\"\"")) {
    close = line.find('"', close + 2);
  }
  const bool ends_cell =
      close != std::string_view::npos &&
      (close + 1 == line.size() || line.substr(close + 1).starts_with(delimiter));
  return ends_cell ? close + 1 : 0;
}

/// Splits `line`, but stops one piece past the most that a row may have.
std::vector<std::string_view> split_at(std::string_view line, std::string_view delimiter,
                                       bool may_be_quoted) {
  std::vector<std::string_view> pieces;
  std::size_t end = 0;
  while (end != std::string_view::npos && pieces.size() <= kMaxColumns + kMaxExtraDelimiters) {
    const std::size_t quoted = may_be_quoted ? quoted_length(line, delimiter) : 0;
    end = line.find(delimiter, quoted);
    const std::string_view piece = line.substr(0, end);
    pieces.push_back(quoted > 0 ? piece.substr(1, quoted - 2) : piece);
    line.remove_prefix(std::min(line.size(), piece.size() + delimiter.size()));
  }
  return pieces;
}

bool may_hold_line_breaks(SlurmColumn column) {
  return column == kSubmitLine || column == kComment;
}

/// The text between the first two headings. For a table of fixed width, one space.
std::string_view delimiter_of(std::string_view header) {
  const auto is_of_heading = [](char byte) {
    return absl::ascii_isalnum(byte) || byte == '_' || byte == '(' || byte == ')';
  };
  take_prefix(header, "\"");
  const auto* begin = std::ranges::find_if_not(header, is_of_heading);
  const std::string_view between{begin, std::find_if(begin, header.end(), is_of_heading)};
  const std::size_t first = between.find_first_not_of(" \"");
  if (first == std::string_view::npos) {
    const std::size_t mark = header.find_first_of("|,;\t");
    return mark == std::string_view::npos ? " " : header.substr(mark, 1);
  }
  return between.substr(first, between.find_last_not_of(" \"") + 1 - first);
}

/// Whether `cell` could belong in `column`. Always true for a column with no fixed syntax.
bool fits(SlurmColumn column, std::string_view cell) {
  cell = trim(cell);
  const bool is_blank = unless_blank(cell).empty();
  switch (column) {
    case kJobId:
    case kJobIdRaw:
      return !cell.empty() && is_digit(cell[0]);
    case kState:
      return parse_job_state(cell) || parse_node_state(cell);
    case kSubmit:
    case kEligible:
    case kStart:
    case kEnd:
    case kTimestamp:
      return is_blank || parse_time(cell, "UTC");
    case kAllocTres:
    case kReqTres:
      return parse_tres(cell).has_value();
    case kWorkDir:
      return is_blank || cell.starts_with('/');
    default:
      return true;
  }
}

std::string_view advice_for(Format command) {
  if (command == Format::kSacct) {
    return "sacct --allusers --allocations --duplicates --parsable2 --starttime now-30days "
           "--format "
           "JobIDRaw,Cluster,User,Account,QOS,Partition,State,ExitCode,Eligible,Start,End,"
           "TimelimitRaw,NodeList,AllocTRES,ReqTRES,JobName";
  }
  return command == Format::kSqueue
             ? "squeue --all --Format 'JobID:|,UserName:|,Account:|,QOS:|,State:|,Reason:|,"
               "EligibleTime:|,StartTime:|,TimeLimit:|,NodeList:|,tres-alloc:|,Name:|'"
             : "sinfo --all --Node --Format "
               "'NodeList:|,StateComplete:|,Gres:|,TimeStamp:|,Reason:|'";
}

Rejection miscounted(std::size_t cells, std::size_t columns) {
  return {.cause = fmt::format("the table has {} columns, but this row has {}", columns, cells)};
}

}  // namespace

std::optional<SlurmLayout> SlurmLayout::from_header(std::string_view line) {
  if (line.size() > kMaxHeaderBytes || std::ranges::any_of(line, is_digit)) {
    return std::nullopt;
  }
  const std::string_view delimiter = delimiter_of(line);
  auto layout = from_headings(split_at(line, delimiter, /*may_be_quoted=*/true));
  if (layout) {
    layout->may_be_quoted_ = delimiter != "|" || line.starts_with('"');
    layout->delimiter_ = delimiter;
    layout->has_header_ = true;
  }
  return layout;
}

std::optional<SlurmLayout> SlurmLayout::from_setting(std::span<const std::string> headings) {
  std::vector<std::string_view> without_widths;
  for (const std::string_view heading : headings) {
    without_widths.push_back(heading.substr(0, heading.find_first_of("%:")));
  }
  return from_headings(without_widths);
}

std::optional<SlurmLayout> SlurmLayout::from_headings(std::span<const std::string_view> headings) {
  SlurmLayout layout;
  for (const std::string_view heading : headings) {
    const std::string folded = fold(heading);
    if (folded == "type" || headings.size() > kMaxColumns) {
      return std::nullopt;  // Native events have a type.
    }
    if (look_up(kSqueueHeadings, folded)) {
      layout.command_ = Format::kSqueue;
    }
    layout.columns_.push_back(column_headed(folded));
  }
  if (layout.has(kJobId) || layout.has(kJobIdRaw) || layout.has(kAllocTres) ||
      layout.has(kReqTres)) {
    const auto known = headings.size() - std::ranges::count(layout.columns_, kOther);
    return known > 2 ? std::optional{layout} : std::nullopt;
  }
  layout.command_ = Format::kSinfo;
  const bool is_of_nodes = layout.has(kNodeList) && layout.has(kState) && !layout.has(kStart) &&
                           !layout.has(kEnd) && !layout.has(kJobName);
  return is_of_nodes ? std::optional{layout} : std::nullopt;
}

bool SlurmLayout::has(SlurmColumn column) const {
  return std::ranges::find(columns_, column) != columns_.end();
}

bool SlurmLayout::is_unmistakable() const {
  return has(kAllocTres) || has(kReqTres) || has(kJobIdRaw) || has(kGres);
}

bool SlurmLayout::may_span_lines() const {
  return std::ranges::any_of(columns_, may_hold_line_breaks);
}

bool SlurmLayout::may_begin_row(std::string_view line) const {
  const std::vector<std::string_view> pieces = cut(line);
  bool is_aligned = true;
  for (std::size_t index = 0; index < columns_.size() && index < pieces.size(); ++index) {
    const SlurmColumn column = columns_[index];
    if (may_hold_line_breaks(column)) {
      return true;
    }
    if (is_aligned && (column == kJobId || column == kJobIdRaw) && !fits(column, pieces[index])) {
      return false;
    }
    is_aligned = is_aligned && !is_free_text(column);
  }
  return false;
}

std::size_t SlurmLayout::count_delimiters(std::string_view text) const {
  return cut(text).size() - 1;
}

std::vector<std::string_view> SlurmLayout::cut(std::string_view line) const {
  return split_at(line, delimiter_, may_be_quoted_);
}

std::optional<Rejection> SlurmLayout::refusal() const {
  const std::string subject = "this " + std::string{name_of(command_)} + " output ";
  const std::string advice = "; run: SLURM_TIME_FORMAT=%s " + std::string{advice_for(command_)};
  if (delimiter_ == " ") {
    return Rejection{.cause = subject + "has columns of fixed width, which cut values" + advice};
  }
  std::string missing =
      command_ == Format::kSinfo || has(kJobId) || has(kJobIdRaw) ? "" : "JobIDRaw";
  for (const SlurmColumn column : {kState, kStart, kEnd, kAllocTres}) {
    const bool is_needed =
        command_ == Format::kSacct || (command_ == Format::kSqueue && column != kEnd);
    if (is_needed && !has(column)) {
      missing.append(missing.empty() ? "" : ", ").append(name_of(column));
    }
  }
  if (missing.empty()) {
    return std::nullopt;
  }
  return Rejection{.reason = RejectReason::kMissingField,
                   .cause = subject + "lacks " + missing + advice};
}

bool SlurmLayout::is_free_text(SlurmColumn column) const {
  return column == kJobName || column == kWorkDir || column == kSubmitLine || column == kComment ||
         (column == kReason && command_ == Format::kSinfo);
}

std::variant<SlurmRow, Rejection> SlurmLayout::split(std::string_view line) const {
  std::vector<std::string_view> pieces = cut(line);
  if (delimiter_ == "," && pieces.size() > columns_.size()) {
    return Rejection{.cause =
                         "the cells hold commas, and have no quotes; choose another --delimiter"};
  }
  if (delimiter_ == "\t" && pieces.size() < columns_.size()) {
    pieces.resize(columns_.size());  // Trimming the line took its last tabs.
  }
  // `--parsable` ends each row with a delimiter. Without a header, only the row can show that.
  if (!has_header_ && pieces.size() > columns_.size() && pieces.back().empty()) {
    auto row = align(std::span{pieces}.first(pieces.size() - 1));
    const auto* cells = std::get_if<SlurmRow>(&row);
    if (cells != nullptr && std::ranges::all_of(columns_, [&](SlurmColumn column) {
          return fits(column, (*cells)[column].value_or(""));
        })) {
      return row;
    }
  }
  return align(pieces);
}

std::vector<SlurmLayout::Shifts> SlurmLayout::possible_shifts(
    std::span<const std::string_view> pieces) const {
  const std::size_t width = columns_.size();
  const std::size_t extra_delimiters = pieces.size() - width;
  std::vector<Shifts> possible(width + 1);
  possible[width][extra_delimiters] = true;
  for (std::size_t index = width; index-- > 0;) {
    bool rest_fits = false;
    for (std::size_t shift = extra_delimiters + 1; shift-- > 0;) {
      rest_fits = possible[index + 1][shift] || (rest_fits && is_free_text(columns_[index]));
      possible[index][shift] =
          rest_fits && (extra_delimiters == 0 || fits(columns_[index], pieces[index + shift]));
    }
  }
  return possible;
}

std::variant<SlurmRow, Rejection> SlurmLayout::align(
    std::span<const std::string_view> pieces) const {
  const std::size_t width = columns_.size();
  if (pieces.size() < width || pieces.size() > width + kMaxExtraDelimiters) {
    return miscounted(pieces.size(), width);
  }
  const std::size_t extra_delimiters = pieces.size() - width;
  const std::vector<Shifts> possible = possible_shifts(pieces);
  if (!possible[0][0]) {
    return miscounted(pieces.size(), width);
  }

  const auto read = [&](bool longest_first) {
    SlurmRow row;
    for (std::size_t index = 0, shift = 0; index < width; ++index) {
      const std::string_view first = pieces[index + shift];
      shift = longest_first && is_free_text(columns_[index]) ? extra_delimiters : shift;
      while (!possible[index + 1][shift]) {
        shift = longest_first ? shift - 1 : shift + 1;
      }
      // Of squeue's two JOBID columns in %all, the later is the plain number.
      if (columns_[index] < kWorkDir) {
        row[columns_[index]] = trim({first.begin(), pieces[index + shift].end()});
      }
    }
    return row;
  };
  SlurmRow row = read(/*longest_first=*/true);
  if (extra_delimiters > 0 && row != read(/*longest_first=*/false)) {
    return Rejection{
        .cause =
            "a cell holds the delimiter, and it is unclear which; leave out SubmitLine, "
            "comments, constraints and folders, or choose another --delimiter"};
  }
  // Data frames write the id 7312 as 7312.0, which looks like a step, but a step has no user.
  for (const SlurmColumn id : {kJobId, kJobIdRaw}) {
    if (std::string_view cell = row[id].value_or("");
        command_ == Format::kSacct && take_suffix(cell, ".0") &&
        !unless_blank(row[kUser].value_or("")).empty()) {
      row[id] = cell;
    }
  }
  return row;
}

}  // namespace fleetpulse::formats
