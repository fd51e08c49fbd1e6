// Events as a table: the header names the fields, and each row is an event, or one for each board.

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "connectors/formats/csv/advice.h"
#include "connectors/formats/csv/header.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/row_reader.h"
#include "connectors/formats/csv/rows.h"
#include "connectors/formats/csv/survey.h"
#include "connectors/formats/format.h"
#include "connectors/formats/input/lines.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// How far below an ambiguous date to look for another date that settles the order of its parts.
constexpr std::size_t kMaxLookAheadBytes = 64 * kMebibyte;

/// One pass over one input.
class CsvPass {
 public:
  CsvPass(Input& input, Output& output, JsonObjectParser& json)
      : input_{input}, output_{output}, json_{json} {}

  void run() {
    while (input_.has(0)) {
      if (reader_ || read_above_header()) {
        read_row();
      }
      skip_line();
    }
    if (!reader_) {  // With no header below them, the lines were not titles after all.
      for (const auto& [line, text] : titles_) {
        reject_headless({line, text});
      }
    }
  }

 private:
  /// What is known of the current table, besides its reader. Each header resets it.
  struct Table {
    std::int64_t header_line = 0;
    std::size_t first_row_cells = 0;  ///< 0 until there has been a row.
    bool has_row_of_units = false;
    bool looked_ahead = false;
    bool is_surveyed = false;
    std::string advice;  ///< The cause of every row's rejection, if the header has a problem.
  };

  const CsvHeader& header() const { return reader_->header(); }

  /// Returns true if the line is the first row of a table whose header the settings give.
  bool read_above_header() {
    if (trim(input_.line_at(0, kMaxHeaderBytes)).empty() || adopt(header_at(0))) {
      return false;
    }
    if (adopt(configured_header(input_.line_at(0, kMaxHeaderBytes), output_.options()))) {
      return true;
    }
    if (titles_.size() < kMaxTitleLines && adopt(unknown_header())) {
      return false;
    }
    const std::string_view line = input_.line_at(0, kMaxRecordBytes);
    if (const auto separator = declared_separator(line)) {
      declared_separator_ = separator;
    } else if (mentions_event_type(line) || titles_.size() == kMaxTitleLines) {
      reject_headless({line_, line});
    } else {
      titles_.emplace_back(line_, line.substr(0, kMaxHeaderBytes));
    }
    return false;
  }

  /// The line as a header, if it looks like one and no line just below it names known fields.
  std::optional<CsvHeader> unknown_header() {
    const auto separator = separator_by_shape(input_, 0);
    if (!separator) {
      return std::nullopt;
    }
    std::size_t index = 0;
    for (std::size_t lines = 0; lines <= kMaxTitleLines && input_.has(index);) {
      if (header_at(index)) {
        return std::nullopt;
      }
      const std::size_t length = input_.line_at(index, kMaxHeaderBytes).size();
      lines += length > 0 || index > kMaxHeaderBytes ? 1 : 0;
      index += length + 1;
    }
    return read_as_header(input_.line_at(0, kMaxHeaderBytes), *separator, output_.options());
  }

  void reject_headless(Origin origin) {
    output_.reject_damage(
        {.cause = "no CSV header comes before this row; the first row must name "
                  "the fields, such as type,time,job, or the setting columns must list them"},
        origin);
  }

  std::optional<CsvHeader> header_at(std::size_t index) {
    return parse_csv_header(input_.line_at(index, kMaxHeaderBytes), declared_separator_,
                            output_.options());
  }

  bool adopt(std::optional<CsvHeader> found) {
    if (found) {
      reader_.emplace(std::move(*found), output_, json_);
      table_ = {.header_line = line_};
    }
    return found.has_value();
  }

  bool adopt_units() {
    if (table_.is_surveyed || table_.has_row_of_units ||
        !adopt(with_units(header(), row_, output_.options()))) {
      return false;
    }
    table_.has_row_of_units = true;
    return true;
  }

  void read_row() {
    auto failure = row_.read(input_, header().separator);
    if (failure) {
      if (!adopt(header_at(0))) {
        reject_first_line(std::move(*failure));
      }
      return;
    }
    // Files joined with cat keep their headers, which may differ.
    if (row_.used_cells() == 0 || (!is_plainly_data() && (adopt(header_at(0)) || adopt_units()))) {
      return;
    }
    if (is_total(row_[0]) && !reader_->times().has_time(row_)) {
      output_.skip(SkipReason::kRepeated);
      consume_row();
      return;
    }
    if (!table_.is_surveyed) {
      survey();
    }
    if (!header().problem.empty()) {
      // The header is at fault, so every row gets the same rejection, with the header's line.
      output_.reject({.reason = RejectReason::kInvalidField, .cause = table_.advice},
                     {table_.header_line, {}});
      consume_row();
      return;
    }
    if (auto misfit = check_row()) {
      reject_first_line(std::move(*misfit));
      return;
    }
    if (!table_.looked_ahead && reader_->times().has_ambiguous_date(row_)) {
      look_ahead();
    }
    if (auto unread = reader_->read(row_, origin(row_.end()))) {
      output_.reject(std::move(*unread), origin(row_.end()));
    }
    consume_row();
  }

  /// Gives up only a row's first line. The others may be rows that an unpaired quote took in.
  void reject_first_line(Rejection failure) {
    output_.reject_damage(std::move(failure), origin(input_.line_at(0, kMaxRecordBytes).size()));
  }

  void consume_row() {
    input_.consume(row_.end());
    line_ += row_.lines() - 1;
  }

  /// Spares nearly every row the cost of being tried as a header.
  bool is_plainly_data() {
    if (header().problem.empty() || row_.size() != header().columns.size()) {
      return reader_->times().has_time(row_);
    }
    for (std::size_t index = 0; index < row_.size(); ++index) {
      if (could_be_number(row_[index]) || begins_with_date(row_[index])) {
        return true;
      }
    }
    return false;
  }

  void survey() {
    const std::int64_t header_line = table_.header_line;
    adopt(revise_by_first_rows(header(), input_, output_.options()));
    table_.header_line = header_line;
    table_.is_surveyed = true;
    if (!header().problem.empty()) {
      table_.advice = explain_problem(header(), row_);
    }
  }

  std::optional<Rejection> check_row() {
    if (table_.first_row_cells == 0) {
      table_.first_row_cells = row_.size();
      reject_unread_headings();
    }
    if (header().has_scripts && !reader_->times().has_time(row_)) {
      return Rejection{.cause = "the row has no time, and may be part of a batch script"};
    }
    return check_width();
  }

  void reject_unread_headings() {
    for (const std::string& heading : header().unread_headings) {
      output_.reject({.reason = RejectReason::kInvalidField,
                      .cause = "the column " + quote(heading) +
                               " is not read, since its unit or zone is not known; convert its "
                               "values or set time_zone, and head it with the field's name alone"},
                     {table_.header_line, heading});
    }
  }

  /// A row with a cell too many or too few may have any of its values under the wrong heading.
  std::optional<Rejection> check_width() const {
    const std::size_t columns = header().columns.size();
    // Some programs end every row, but not the header, with a separator.
    const bool padded = row_.size() == table_.first_row_cells && row_.used_cells() <= columns;
    if (row_.size() >= header().named_columns && (row_.size() <= columns || padded)) {
      return std::nullopt;
    }
    const std::string_view advice = row_.size() > columns
                                        ? "put quotes around values that hold the separator"
                                        : "keep the separators of empty cells";
    return Rejection{.cause = fmt::format("the header has {} cells and this row {}; {}", columns,
                                          row_.size(), advice)};
  }

  /// Reads the dates below this row, up to the next header, until this row's date is unambiguous.
  void look_ahead() {
    table_.looked_ahead = true;
    CsvRow later;
    for (std::size_t index = row_.end() + 1; index < kMaxLookAheadBytes && input_.has(index);) {
      const bool is_row = !later.read(input_, header().separator, index);
      if (is_row && reader_->times().has_time(later)) {
        reader_->times().has_ambiguous_date(later);
        if (!reader_->times().has_ambiguous_date(row_)) {
          table_.looked_ahead = false;  // A later date may be ambiguous in another way.
          return;
        }
      } else if (header_at(index)) {
        return;
      }
      index = (is_row ? later.end() : index + input_.line_at(index, kMaxRecordBytes).size()) + 1;
    }
  }

  Origin origin(std::size_t length) const { return {line_, input_.window().substr(0, length)}; }

  /// Consumes what is left of the line, however long, and its line break.
  void skip_line() {
    skip_rest_of_line(input_);
    input_.consume(input_.peek(0) == '\r' && input_.peek(1) == '\n' ? 2 : 1);
    ++line_;
  }

  Input& input_;
  Output& output_;
  JsonObjectParser& json_;
  std::int64_t line_ = 1;  ///< Unlike the input's own count, this takes a lone CR for a line break.
  std::vector<std::pair<std::int64_t, std::string>> titles_;
  std::optional<char> declared_separator_;
  std::optional<RowReader> reader_;
  Table table_;
  CsvRow row_;
};

class CsvReader : public FormatReader {
 public:
  void decode(Input& input, Output& output) override { CsvPass{input, output, json_}.run(); }

 private:
  JsonObjectParser json_;
};

bool claims(std::string_view line, const DecodeOptions& options) {
  return declared_separator(line) || parse_csv_header(line, std::nullopt, options) ||
         configured_header(line, options);
}

}  // namespace

const FormatEntry kCsvFormat{Format::kCsv, claims, make_reader<CsvReader>};

}  // namespace fleetpulse::formats
