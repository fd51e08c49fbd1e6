// The output of sacct, squeue and sinfo. One input may hold any number of their tables.

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/format.h"
#include "connectors/formats/input/lines.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/slurm/json.h"
#include "connectors/formats/slurm/rows.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// Tells a row from a title or a message.
bool looks_like_row(std::string_view line) {
  return std::ranges::count(line.substr(0, line.find_last_not_of('|') + 1), '|') > 2;
}

Rejection no_header() {
  return {.cause =
              "no header of sacct, squeue or sinfo comes before this line; leave out "
              "--noheader, or set columns to the list that the command's --format has"};
}

/// One pass over one input.
class TablePass {
 public:
  TablePass(Input& input, Output& output) : input_{input}, output_{output}, poll_{output} {}

  void run() {
    if (const auto set = SlurmLayout::from_setting(source_of(output_.options()).columns)) {
      begin_table(*set, "", /*has_header=*/false);
    }
    const bool ends_whole =
        for_each_line(input_, output_, [this](std::string_view line) { read_line(line); });
    finish_row();
    poll_.finish(!ends_whole || output_.was_cut_short());
    if (!layout_ && !is_refused_ && first_title_ > 0) {
      output_.reject(no_header(), {.line = first_title_});
    }
  }

 private:
  void read_line(std::string_view line) {
    if (!open_row_.empty() && continues_row(line)) {
      extend_row(line);
      return;
    }
    finish_row();
    const std::string announced = std::exchange(next_cluster_, {});
    if (const auto header = SlurmLayout::from_header(line)) {
      begin_table(*header, announced, /*has_header=*/true);
    } else if (!looks_like_row(line) && take_prefix(line, "CLUSTER: ")) {  // From --clusters.
      next_cluster_ = line;
    } else if (const auto time = parse_time(line, output_.options().time_zone)) {
      polled_ = time;
      poll_.date(*time);
    } else if (layout_ && layout_->may_span_lines()) {
      open_row_line_ = input_.line();
      extend_row(line);
    } else if (layout_) {
      read_row(line, *layout_);
    } else if (looks_like_row(line) && !is_refused_) {
      output_.reject(no_header(), {.line = input_.line()});  // Without its text: no cell is known.
    } else if (first_title_ == 0) {
      first_title_ = input_.line();
    }
  }

  /// Whether `line` goes on with `open_row_`. Only the line after a row shows where that row ends.
  bool continues_row(std::string_view line) const {
    const bool is_whole = open_row_delimiters_ + 1 >= layout_->width();
    if (SlurmLayout::from_header(line)) {
      return false;
    }
    if (layout_->may_begin_row(line)) {
      return !is_whole && layout_->count_delimiters(line) + 1 < layout_->width();
    }
    // A complete row with a bad id must be rejected, and not be joined to the row above.
    return !is_whole ||
           (layout_->count_delimiters(line) + 1 < layout_->width() &&
            !line.starts_with("CLUSTER: ") && !parse_time(line, output_.options().time_zone));
  }

  void extend_row(std::string_view line) {
    if (open_row_.size() < kMaxRecordBytes) {
      open_row_.append(open_row_.empty() ? "" : "\n").append(line);
      open_row_delimiters_ += layout_->count_delimiters(line);
    }
  }

  void finish_row() {
    if (layout_ && !open_row_.empty()) {
      output_.begin_record({.line = open_row_line_});
      if (open_row_delimiters_ + 1 != layout_->width() || !layout_->may_begin_row(open_row_) ||
          open_row_.find('\n') != std::string::npos) {
        output_.distrust_values();  // A cell that seems out of place may be a piece of the script.
      }
      read_row(std::exchange(open_row_, {}), *layout_);
      open_row_delimiters_ = 0;
      output_.begin_record({.line = input_.line()});
    }
  }

  /// An unusable table gets one rejection. Its header does not end the table above, since a line
  /// break in a job's name can make any text look like a header.
  void begin_table(const SlurmLayout& layout, std::string_view cluster, bool has_header) {
    if (auto refusal = layout.refusal()) {
      is_refused_ = true;
      output_.reject(std::move(*refusal));
    } else {
      layout_ = layout;
      cluster_ = cluster;
      poll_.begin_table(layout.command(), cluster,
                        has_header && layout.command() == Format::kSqueue &&
                            layout.has(SlurmColumn::kUser) && layout.has(SlurmColumn::kPartition));
    }
  }

  void read_row(std::string_view line, const SlurmLayout& layout) {
    if (line.find_first_not_of(layout.delimiter()) == std::string_view::npos) {
      return;
    }
    auto split = layout.split(line);
    if (auto* failure = std::get_if<Rejection>(&split)) {
      output_.reject(std::move(*failure));
      return;
    }
    auto& row = std::get<SlurmRow>(split);
    if (!cluster_.empty() && !row[SlurmColumn::kCluster]) {
      row[SlurmColumn::kCluster] = cluster_;
    }
    if (layout.command() == Format::kSinfo) {
      read_node_row(row, polled_.value_or(output_.time_seen()), output_);
    } else {
      read_job_row(row, layout.command(), poll_, output_);
    }
  }

  Input& input_;
  Output& output_;
  SlurmPoll poll_;
  std::optional<SlurmLayout> layout_;
  bool is_refused_ = false;
  std::string cluster_;
  std::string next_cluster_;
  std::optional<Time> polled_;  ///< From a line that holds only a time.
  std::int64_t first_title_ = 0;
  std::string open_row_;  ///< The lines so far of a row that may have more.
  std::size_t open_row_delimiters_ = 0;
  std::int64_t open_row_line_ = 0;
};

class TableReader : public FormatReader {
 public:
  void decode(Input& input, Output& output) override { TablePass{input, output}.run(); }
};

bool claims_table(std::string_view line, const DecodeOptions& options) {
  const SourceSettings& source = source_of(options);
  auto layout = SlurmLayout::from_header(line);
  if (!layout && looks_like_row(line)) {
    layout = SlurmLayout::from_setting(source.columns);
    // Claimed without a layout too, so that the rejection can say what is missing.
    if (!layout && mentions(line, "cpu=")) {
      return true;
    }
  }
  // Any CSV of jobs has an id, a user and a state. Leave such tables to the CSV reader.
  if (layout && layout->delimiter() != "|" && layout->delimiter() != " " &&
      !layout->is_unmistakable() && layout->command() != Format::kSinfo) {
    return false;
  }
  const bool is_mapped_csv = std::ranges::any_of(
      source.written, [](const auto& setting) { return setting.first.starts_with("map."); });
  return layout && !is_mapped_csv;
}

/// sacct, squeue and sinfo share a reader, since a table's columns say which command printed it.
constexpr FormatEntry table_entry(Format format) noexcept {
  return {.format = format,
          .claims_input = claims_table,
          .make_reader = make_reader<TableReader>,
          .claims_object = is_slurm_json,
          .read_object = read_slurm_json};
}

}  // namespace

const FormatEntry kSacctFormat = table_entry(Format::kSacct);
const FormatEntry kSqueueFormat = table_entry(Format::kSqueue);
const FormatEntry kSinfoFormat = table_entry(Format::kSinfo);

}  // namespace fleetpulse::formats
