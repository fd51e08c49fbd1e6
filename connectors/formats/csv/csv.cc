// Native events as a table: the header names the fields, and each row is an event.

#include <algorithm>
#include <utility>

#include "connectors/formats/csv/header.h"
#include "connectors/formats/csv/rows.h"
#include "connectors/formats/format.h"
#include "connectors/formats/json/native_parser.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/lines.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

/// One pass over one input.
class CsvPass {
 public:
  CsvPass(Input& input, Output& output, JsonObjectParser& json)
      : input_{input}, output_{output}, json_{json} {}

  void run() {
    while (input_.has(0)) {
      if (header_) {
        read_row();
      } else {
        read_above_header();
      }
      skip_line();
    }
    if (!header_) {
      reject_titles();
    }
  }

 private:
  void read_above_header() {
    const std::string_view line = input_.line_at(0, kMaxHeaderBytes);
    if (trim(line).empty() || adopt_header(line)) {
      return;
    }
    if (const auto separator = declared_separator(line)) {
      declared_separator_ = separator;
    } else if (mentions_event_type(line) || titles_.size() == kMaxTitleLines) {
      reject_headless({line_, line});
    } else {
      titles_.emplace_back(line_, line);
    }
  }

  /// Lines are titles only if a header follows them.
  void reject_titles() {
    for (const auto& [line, text] : titles_) {
      reject_headless({line, text});
    }
  }

  void reject_headless(Origin origin) {
    output_.reject({.cause = "no CSV header comes before this row; the first row must name the "
                             "fields, such as type,time,job"},
                   origin);
  }

  bool adopt_header(std::string_view line) {
    auto header = parse_csv_header(line, declared_separator_);
    if (!header) {
      return false;
    }
    header_ = std::move(header);
    numbers_ = NumberReader{header_->separator == ';'};
    first_row_cells_ = 0;
    for (const std::string& heading : header_->headings_with_units) {
      output_.reject({.reason = RejectReason::kInvalidField,
                      .cause = "the column " + quote(heading) +
                               " is not read; head it with the field's name alone, and give its "
                               "values in that field's unit"},
                     {line_, line});
    }
    return true;
  }

  void read_row() {
    auto failure = row_.read(input_, header_->separator);
    if (!failure && row_.used_cells() == 0) {
      return;
    }
    if (!failure) {
      failure = check_width();
    }
    if (!failure) {
      failure = fill_record();
    }
    // Files joined with cat keep their headers, which need not be alike.
    const bool has_type = !failure && record_[Field::kType].text.find('.') != std::string::npos;
    if (!has_type && adopt_header(input_.line_at(0, kMaxHeaderBytes))) {
      return;
    }
    if (failure) {
      // Only the first line is given up, as the others may be rows that a stray quote took in.
      output_.reject(std::move(*failure), {line_, input_.line_at(0, kMaxHeaderBytes)});
      return;
    }
    output_.emit(record_, numbers_, {line_, input_.window().substr(0, row_.length())});
    input_.consume(row_.length());
    line_ += row_.lines() - 1;
  }

  /// A row with a cell too many or too few may have any of its values under the wrong heading.
  std::optional<Rejection> check_width() {
    const std::size_t columns = header_->columns.size();
    if (first_row_cells_ == 0) {
      first_row_cells_ = row_.size();
    }
    // Some programs end every row, but not the header, with a separator.
    const bool padded = row_.size() == first_row_cells_ && row_.used_cells() <= columns;
    if (row_.size() >= header_->named_columns && (row_.size() <= columns || padded)) {
      return std::nullopt;
    }
    const std::string_view advice = row_.size() > columns
                                        ? "put quotes around values that hold the separator"
                                        : "keep the separators of empty cells";
    return Rejection{.cause = "the header has " + std::to_string(columns) + " cells and this row " +
                              std::to_string(row_.size()) + "; " + std::string{advice}};
  }

  std::optional<Rejection> fill_record() {
    record_.clear();
    embedded_json_.clear();
    for (std::size_t index = 0; index < header_->named_columns; ++index) {
      const CsvColumn& column = header_->columns[index];
      const std::string_view cell = row_[index];
      if (!column.field || cell.empty()) {
        continue;
      }
      if (std::ranges::any_of(cell, [](char byte) { return (byte & 0x80) != 0; }) &&
          !is_utf8(cell)) {
        return not_utf8(name_of(*column.field), cell);
      }
      add_cell(column, cell);
    }
    if (embedded_json_.empty()) {
      return std::nullopt;
    }
    embedded_json_.front() = '{';
    return json_.parse(embedded_json_ += '}', record_);
  }

  void add_cell(const CsvColumn& column, std::string_view cell) {
    const Field field = *column.field;
    if (!column.feature.empty()) {
      record_.set(field, kObjectValue);
      record_.features.emplace_back(column.feature, Value{Value::Kind::kCell, cell});
    } else if ((field == Field::kFeatures && cell.starts_with('{')) ||
               (field == Field::kNodes && cell.starts_with('['))) {
      embedded_json_.append(",\"").append(name_of(field)).append("\":").append(cell);
    } else {
      record_.set(field, {Value::Kind::kCell, cell});
    }
  }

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
  std::optional<CsvHeader> header_;
  std::size_t first_row_cells_ = 0;
  NumberReader numbers_;
  CsvRow row_;
  Record record_;
  std::string embedded_json_;  ///< The row's lists and objects, as the members of one object.
};

class CsvReader : public FormatReader {
 public:
  void decode(Input& input, Output& output) override { CsvPass{input, output, json_}.run(); }

 private:
  JsonObjectParser json_;
};

bool claims(std::string_view line, const DecodeOptions& /*options*/) {
  return declared_separator(line) || parse_csv_header(line, std::nullopt);
}

}  // namespace

const FormatEntry kCsvFormat{Format::kCsv, claims, make_reader<CsvReader>};

}  // namespace fleetpulse::formats
