#include "connectors/formats/csv/rows.h"

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

bool ends_cell(Input& input, std::size_t index, char separator) {
  return !input.has(index) || input.peek(index) == separator || is_line_break(input.peek(index));
}

}  // namespace

bool mentions_event_type(std::string_view line) {
  return mentions_any(line, kEventTypes);
}

std::optional<Rejection> CsvRow::read(Input& input, char separator, std::size_t begin) {
  cells_.clear();
  ends_.clear();
  lines_ = 1;
  limit_ = begin + kMaxRecordBytes;
  for (end_ = begin;; ++end_) {
    skip_padding(input, separator);
    if (input.peek(end_) != '"') {
      read_bare(input, separator);
    } else if (auto failure = read_quoted(input, separator)) {
      return failure;
    }
    ends_.push_back(cells_.size());
    if (end_ >= limit_) {
      return record_too_large();
    }
    if (ends_.size() > kMaxColumns) {
      return Rejection{.reason = RejectReason::kTooLarge,
                       .cause = "the row has more than " + std::to_string(kMaxColumns) + " cells"};
    }
    if (input.peek(end_) != separator) {
      return std::nullopt;
    }
  }
}

std::string_view CsvRow::operator[](std::size_t index) const {
  if (index >= size()) {
    return {};
  }
  const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
  return trim(std::string_view{cells_}.substr(begin, ends_[index] - begin));
}

std::size_t CsvRow::used_cells() const {
  std::size_t used = size();
  while (used > 0 && (*this)[used - 1].empty()) {
    --used;
  }
  return used;
}

void CsvRow::read_bare(Input& input, char separator) {
  const std::size_t begin = end_;
  while (end_ < limit_ && !ends_cell(input, end_, separator)) {
    ++end_;
  }
  cells_ += input.window().substr(begin, end_ - begin);
}

std::optional<Rejection> CsvRow::read_quoted(Input& input, char separator) {
  for (++end_; input.has(end_) && lines_ <= kMaxRowLines; ++end_) {
    if (end_ >= limit_) {
      return record_too_large();
    }
    const char byte = input.peek(end_);
    if (byte == '"' && input.peek(++end_) != '"') {
      skip_padding(input, separator);
      if (ends_cell(input, end_, separator)) {
        return std::nullopt;
      }
      break;
    }
    cells_ += byte;
    if (byte == '\n' || (byte == '\r' && input.peek(end_ + 1) != '\n')) {
      ++lines_;
      // An unpaired quote must not take in the rows below it.
      const std::string_view next = input.line_at(end_ + 1, kMaxHeaderBytes);
      if (mentions_event_type(next) && next.find(separator) != std::string_view::npos) {
        break;
      }
    }
  }
  return Rejection{.cause = "the quotes of cell " + std::to_string(size() + 1) +
                            " do not pair up; a quote inside a quoted cell is written twice"};
}

void CsvRow::skip_padding(Input& input, char separator) {
  while (end_ < limit_ && input.peek(end_) == ' ' && separator != ' ') {
    ++end_;
  }
}

}  // namespace fleetpulse::formats
