#include "answers/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace fleetpulse::answers {
namespace {

/// fmt knows which characters take two columns, but tells only by how it pads them.
std::size_t display_width(std::string_view text) {
  const std::size_t field = 2 * text.size();
  return field + text.size() - fmt::formatted_size("{:{}}", text, field);
}

}  // namespace

std::string number(std::optional<double> value) {
  if (!value) {
    return std::string(kUnknown);
  }
  if (std::abs(*value) < 999.5) {
    return fmt::format("{:.3g}", *value);
  }
  std::string digits = fmt::format("{:.0f}", std::abs(*value));
  for (std::size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return *value < 0 ? "-" + digits : digits;
}

std::string percent(std::optional<double> ratio) {
  return ratio ? fmt::format("{:.1f}%", *ratio * 100) : std::string(kUnknown);
}

std::string watts(std::optional<double> value) {
  if (!value) {
    return std::string(kUnknown);
  }
  if (std::abs(*value) >= 999'500) {
    return number(*value / 1e6) + " MW";
  }
  return std::abs(*value) >= 999.5 ? number(*value / 1e3) + " kW" : number(value) + " W";
}

std::string hours(std::optional<double> value) {
  if (!value) {
    return std::string(kUnknown);
  }
  if (*value >= 48) {
    return number(*value / 24) + " days";
  }
  if (std::abs(*value) * 3600 < 59.95) {
    return number(*value * 3600) + " s";
  }
  return *value >= 1 ? number(value) + " h" : number(*value * 60) + " min";
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", number(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

Table::Table(std::string_view alignment, std::vector<std::string> header)
    : alignment_(alignment), widths_(alignment.size()) {
  if (!header.empty()) {
    add(std::move(header));
  }
}

void Table::add(std::vector<std::string> row) {
  row.resize(widths_.size());
  for (std::size_t column = 0; column < row.size(); ++column) {
    row[column] = printable(row[column]);
    widths_[column] = std::max(widths_[column], display_width(row[column]));
  }
  rows_.push_back(std::move(row));
}

std::string Table::to_string() const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths_[column] - display_width(row[column]), ' ');
      line += "  " + (alignment_[column] == 'r' ? padding + row[column] : row[column] + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace fleetpulse::answers
