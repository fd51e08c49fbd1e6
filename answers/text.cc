#include "answers/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace fleetpulse::answers {
namespace {

/// C0 and C1 controls, line separators, and the marks that change the direction of writing.
constexpr std::array<std::pair<char32_t, char32_t>, 6> kUnprintable{{{0, 0x1F},
                                                                     {0x7F, 0x9F},
                                                                     {0x61C, 0x61C},
                                                                     {0x200E, 0x200F},
                                                                     {0x2028, 0x202E},
                                                                     {0x2066, 0x2069}}};

/// The first character of valid UTF-8, and its length in bytes.
std::pair<char32_t, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  char32_t character = lead & (0x7FU >> length);
  for (std::size_t index = 1; index < length; ++index) {
    character = (character << 6U) | (static_cast<unsigned char>(text[index]) & 0x3FU);
  }
  return {character, std::max<std::size_t>(length, 1)};
}

/// fmt knows which characters take two columns, but tells only by how it pads them.
std::size_t display_width(std::string_view text) {
  const std::size_t field = 2 * text.size();
  return field + text.size() - fmt::formatted_size("{:{}}", text, field);
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = to_valid_utf8(text, text.size() * kReplacementCharacter.size());
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto next = first_character(rest);
    const bool is_unprintable = std::ranges::any_of(kUnprintable, [&](const auto& range) {
      return range.first <= next.first && next.first <= range.second;
    });
    if (is_unprintable) {
      shown += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(next.first));
    } else {
      shown += rest.substr(0, next.second);
    }
    rest.remove_prefix(next.second);
  }
  return shown;
}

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
