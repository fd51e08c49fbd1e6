#include "models/notices/wording.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include "base/text.h"

namespace fleetpulse::notices {
namespace {

constexpr std::size_t kMaxShownBytes = 120;
constexpr std::string_view kZeroWidthSpace = "\u200B";

/// A look-alike for a mark that Slack, Markdown or HTML may act on. Empty for any other byte.
std::string_view stand_in_for(char mark) {
  switch (mark) {
    case '<':
      return "‹";
    case '>':
      return "›";
    case '&':
      return "＆";
    case '[':
      return "［";
    case ']':
      return "］";
    case '*':
      return "∗";
    case '~':
      return "∼";
    case '`':
      return "ˋ";
    default:
      return "";
  }
}

/// Whether a mention, a channel, an emoji, a URL or a domain could go on from `mark` into `rest`.
bool may_begin_reference(char mark, std::string_view rest) {
  const auto is_letter = [&](std::size_t index) {
    return index < rest.size() &&
           (absl::ascii_isalpha(rest[index]) || !absl::ascii_isascii(rest[index]));
  };
  return mark == '@' || mark == '#' || (mark == ':' && (is_letter(0) || rest.starts_with('/'))) ||
         (mark == '.' && is_letter(0) && is_letter(1));
}

}  // namespace

std::string shown(std::string_view name) {
  return printable(to_valid_utf8(name, kMaxShownBytes)) + (name.size() > kMaxShownBytes ? "…" : "");
}

std::string job_phrase(const Notice& notice) {
  const std::string& owner = notice.user.empty() ? notice.team : notice.user;
  const double gpus = notice.gpus.value_or(0);
  return fmt::format("Job {}{} ({:g} GPU{} in {})", shown(notice.job),
                     owner.empty() ? "" : " of " + shown(owner), gpus, gpus == 1 ? "" : "s",
                     shown(notice.cluster));
}

std::string cause_phrase(const Notice& notice) {
  using enum reliability::Cause;
  const std::string where = notice.node.empty() ? "" : " on " + shown(notice.node);
  switch (*notice.cause) {
    case kNode:
      return "a node failure" + where;
    case kSoftware:
      return "a software error" + where;
    case kHang:
      return "a hang" + where;
    case kUnknown:
      return "an unknown cause" + where;
    default:
      return fmt::format("a fault ({}{}){}", name_of(*notice.cause),
                         notice.xid ? fmt::format(", Xid {}", *notice.xid) : "", where);
  }
}

std::string duration_phrase(Duration duration) {
  if (duration < 2 * kHour) {
    return fmt::format("{} min", duration / kMinute);
  }
  return duration < 2 * kDay ? fmt::format("{:.1f} h", to_hours(duration))
                             : fmt::format("{:.1f} days", to_hours(duration) / to_hours(kDay));
}

std::string inert(std::string_view text) {
  std::string safe;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char byte = text[index];
    const std::string_view rest = text.substr(index + 1);
    const bool is_within_word = index > 0 && absl::ascii_isalnum(text[index - 1]) &&
                                !rest.empty() && absl::ascii_isalnum(rest.front());
    const std::string_view stand_in = byte == '_' && !is_within_word ? "＿" : stand_in_for(byte);
    safe += stand_in.empty() ? text.substr(index, 1) : stand_in;
    const bool ends_www = absl::EndsWithIgnoreCase(safe, "www.");
    safe += ends_www || may_begin_reference(byte, rest) ? kZeroWidthSpace : "";
  }
  return safe;
}

}  // namespace fleetpulse::notices
