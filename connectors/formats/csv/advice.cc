#include "connectors/formats/csv/advice.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

using enum Field;

constexpr std::size_t kMostHeadingsListed = 40;
constexpr std::size_t kMostHeadingBytes = 80;

/// Parts of headings that hint at a field of a job. The first that matches counts.
constexpr WordTable<Field> kJobHints{
    {"gpu", kGpus},        {"card", kGpus},       {"accel", kGpus},    {"sub", kSubmitted},
    {"arriv", kSubmitted}, {"creat", kSubmitted}, {"start", kStarted}, {"beg", kStarted},
    {"end", kTime},        {"fin", kTime},        {"stop", kTime},     {"dur", kDuration},
    {"elaps", kDuration},  {"run", kDuration},    {"len", kDuration},  {"sec", kDuration},
    {"stat", kState},      {"result", kState},    {"job", kJob}};

std::string shell_word(const std::string& text) {
  const bool is_plain = std::ranges::all_of(
      text, [](char byte) { return absl::ascii_isalnum(byte) || mentions("_=.-", {&byte, 1}); });
  return is_plain ? text : "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

/// Guesses which free columns hold the fields that a header lacks.
class MapGuesser {
 public:
  MapGuesser(const CsvHeader& header, const CsvRow& row) : header_{header}, row_{row} {
    for (std::size_t index = 0; index < header.named_columns; ++index) {
      const CsvColumn& column = header.columns[index];
      if (column.is_free() || !column.board.empty()) {
        free_.push_back(index);
      }
    }
  }

  std::string options() && {
    MapGuesser as_jobs = *this;
    as_jobs.guess_job();
    if (is_about_jobs()) {
      return as_jobs.spell();
    }
    // A date and some numbers, under headings that say nothing, could be either kind of table.
    const bool may_be_jobs = std::ranges::none_of(std::array{kTime, kBoard, kWatts, kNode, kModel},
                                                  [&](Field field) { return has(field); }) &&
                             !as_jobs.has_blank_;
    guess_reading();
    return may_be_jobs ? as_jobs.spell() + " for jobs, or" + spell() + " for power" : spell();
  }

 private:
  std::string spell() const {
    std::string text;
    for (const auto& [field, heading] : guesses_) {
      text += " --map " + shell_word(std::string{name_of(field)} + "=" + heading);
    }
    return text;
  }

  bool is_date(std::size_t index) const { return begins_with_date(row_[index]); }
  bool is_number(std::size_t index) const {
    std::string_view cell = row_[index];
    take_unit(cell);
    return !is_date(index) && could_be_number(cell);
  }
  bool is_text(std::size_t index) const { return !is_date(index) && !is_number(index); }
  bool heading_has(std::size_t index, std::string_view part) const {
    return mentions(fold_heading(header_.columns[index].heading), part);
  }
  bool has(Field field) const { return header_.has(field) || guesses_.contains(field); }
  auto holds_date() const { return std::bind_front(&MapGuesser::is_date, this); }

  bool is_about_jobs() const {
    constexpr std::size_t kWidestOfPower = 4;
    const auto hints_at_jobs = [&](std::size_t index) {
      return heading_has(index, "job") || heading_has(index, "gpu");
    };
    const auto dates = std::ranges::count_if(free_, holds_date());
    return !has(kBoard) && !has(kWatts) &&
           (has(kJob) || has(kGpus) || has(kUser) || std::ranges::any_of(free_, hints_at_jobs) ||
            dates + (has(kTime) ? 1 : 0) > 1 || (!has(kTime) && free_.size() > kWidestOfPower));
  }

  /// If `field` has no column, gives it the first free column that `fits`.
  template <class Fits>
  void guess(Field field, Fits fits) {
    const auto found = has(field) ? free_.end() : std::ranges::find_if(free_, fits);
    if (found != free_.end()) {
      guesses_[field] = to_valid_utf8(header_.columns[*found].heading, kMostHeadingBytes);
      free_.erase(found);
    }
  }

  void leave_blank(Field field) {
    if (!has(field)) {
      guesses_[field] = "HEADING";
      has_blank_ = true;
    }
  }

  /// Zero for a cell that is no plain number, or is as large as a Unix time.
  double amount(std::size_t index) const {
    constexpr double kLargest = 1e8;
    const double number = parse_plain<double>(row_[index]).value_or(0);
    return number > 0 && number < kLargest ? number : 0;
  }

  /// Where headings give no hint: the first column is the id, and seconds outnumber GPUs.
  void guess_by_values(bool needs_duration) {
    const auto is_clock = [&](auto index) {
      return !is_date(index) && std::ranges::count(row_[index], ':') == 2;
    };
    if (needs_duration) {
      guess(kDuration, is_clock);
    }
    const int wanted = (has(kGpus) ? 0 : 1) + (needs_duration && !has(kDuration) ? 1 : 0);
    const auto others =
        std::ranges::count_if(free_, [&](auto index) { return index > 0 && amount(index) > 0; });
    if (wanted > 0 && others >= wanted) {
      guess(kJob, [&](std::size_t index) { return index == 0 && !is_date(index); });
    }
    std::ranges::stable_sort(free_, {}, [&](std::size_t index) { return amount(index); });
    guess(kGpus, [&](std::size_t index) {
      return amount(index) > 0 && std::ranges::all_of(row_[index], is_digit);
    });
    if (needs_duration && !free_.empty()) {
      guess(kDuration,
            [&](std::size_t index) { return index == free_.back() && amount(index) > 0; });
    }
  }

  void guess_job() {
    for (const auto& hint : kJobHints) {
      const Field field = hint.meaning;
      guess(field, [&](std::size_t index) {
        const bool wants_text = field == kState;
        return heading_has(index, hint.word) && (field == kJob || is_text(index) == wants_text);
      });
    }
    const auto times = std::ranges::count_if(free_, holds_date()) +
                       std::ranges::count_if(std::array{kSubmitted, kStarted, kTime},
                                             [&](Field field) { return has(field); });
    guess_by_values(/*needs_duration=*/times < 2);
    if (times == 1) {
      guess(kSubmitted, holds_date());
    }
    // The row's latest date is its end, unless the end follows from a duration.
    std::ranges::stable_sort(free_, std::greater{}, [&](std::size_t index) { return row_[index]; });
    for (const Field field : {kTime, kStarted, kSubmitted}) {
      if (field != kTime || !has(kDuration)) {
        guess(field, holds_date());
      }
    }
    if (!has(kStarted) && !has(kTime)) {
      leave_blank(kSubmitted);
    }
    if (!has(kTime) || (!has(kStarted) && !has(kSubmitted))) {
      leave_blank(kDuration);
    }
    leave_blank(kGpus);
  }

  void guess_reading() {
    guess(kTime, holds_date());
    leave_blank(kTime);
    if (!has(kNode) && !has(kModel)) {
      guess(kBoard, [&](std::size_t index) { return is_text(index) && !row_[index].empty(); });
    }
    if (has(kBoard)) {
      guess(kWatts, [&](std::size_t index) { return is_number(index); });
    }
  }

  const CsvHeader& header_;
  const CsvRow& row_;
  std::vector<std::size_t> free_;
  std::map<Field, std::string> guesses_;
  bool has_blank_ = false;
};

}  // namespace

std::string explain_problem(const CsvHeader& header, const CsvRow& first_row) {
  const std::size_t listed = std::min(header.named_columns, kMostHeadingsListed);
  std::string text = header.problem + ". The headings are " +
                     quoted_list(header.columns, listed, &CsvColumn::heading);
  if (listed < header.named_columns) {
    text += " and " + std::to_string(header.named_columns - listed) + " more";
  }
  const std::string options = MapGuesser{header, first_row}.options();
  return options.empty() ? text : text + ". Try" + options;
}

}  // namespace fleetpulse::formats
