#include "connectors/formats/json/framing.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/json/native_parser.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kMaxLiteralBytes = 64;

ObjectExtent broken(std::string_view why) {
  return {.failure = Rejection{.cause = "not valid JSON: " + std::string{why}}};
}

/// The index of the quote that closes the string at `index`, or else of whatever cuts it short.
std::size_t end_of_string(Input& input, std::size_t index) {
  bool escaped = false;
  for (++index; index < kMaxRecordBytes && input.has(index); ++index) {
    const char byte = input.window()[index];
    if (byte == '\n' || (byte == '"' && !escaped)) {
      break;
    }
    escaped = byte == '\\' && !escaped;
  }
  return index;
}

bool value_may_follow(char previous, std::string_view open_brackets) {
  return previous == ':' || previous == '[' || (previous == ',' && open_brackets.ends_with('['));
}

/// Whether the line at `index` carries on a broken object that is spread over several lines.
bool continues_object(Input& input, std::size_t index) {
  const char first = input.peek(skip_space(input, index));
  return first != '{' &&
         (first == '"' || first == '}' || first == ']' || is_space(input.peek(index)));
}

/// Events are flat, so the only object that belongs inside one is the value of a key. Even there,
/// an object that opens with `type` more likely comes from a writer that died and began a new
/// event.
bool may_begin_event(Input& input, std::size_t brace, char previous) {
  const std::string_view expected = previous == ':' ? R"("type")" : R"(")";
  const std::size_t key = skip_space(input, brace + 1);
  return input.has(key + expected.size()) && input.window().substr(key).starts_with(expected);
}

/// Scans from `index` until the brackets in `open`, and any that open on the way, are closed.
ObjectExtent find_end(Input& input, std::size_t index, std::string open) {
  char previous = ':';
  for (; input.has(index); ++index) {
    const char byte = input.window()[index];
    if (byte == '"') {
      index = end_of_string(input, index);
    }
    if (index >= kMaxRecordBytes) {
      return {.failure = record_too_large()};
    }
    if (byte == '"' && input.peek(index) != '"') {
      return broken("a string is not closed");
    }
    if (byte == '{' || byte == '[') {
      if (!value_may_follow(previous, open)) {
        break;
      }
      if (open.size() == kMaxNesting) {
        return {.failure = nested_too_deep()};
      }
      open += byte;
    } else if (byte == '}' || byte == ']') {
      open.pop_back();
      if (open.empty()) {
        return {.length = index + 1};
      }
    }
    previous = is_space(byte) ? previous : byte;
  }
  return broken("the object is not closed");
}

/// The index after the string, collection or whole number at `index`; 0 if it has no end.
std::size_t end_of_value(Input& input, std::size_t index) {
  const char first = input.peek(index);
  if (first == '{' || first == '[') {
    return find_end(input, index, "").length;
  }
  while (index < kMaxRecordBytes && is_digit(input.peek(index))) {
    ++index;
  }
  return first == '"' ? end_of_string(input, index) + 1 : index;
}

}  // namespace

std::size_t skip_space(Input& input, std::size_t index) {
  while (index < kMaxRecordBytes && is_space(input.peek(index))) {
    ++index;
  }
  return index;
}

ObjectExtent measure_object(Input& input) {
  return find_end(input, 0, "");
}

std::optional<ListHead> measure_list_head(Input& input) {
  constexpr auto kKeysBeforeItems = names("kind", "apiVersion", "metadata", "meta", "errors",
                                          "warnings", "last_update", "last_backfill");
  constexpr auto kSlurmLists = names("jobs", "nodes", "sinfo");
  bool has_version = false;
  std::size_t index = 0;
  for (std::size_t keys = 0; keys <= kKeysBeforeItems.size(); ++keys) {
    index = skip_space(input, index + 1);
    // Nearly every native event begins with `type` or `time`, and no list's key begins with a t.
    if (input.peek(index) != '"' || input.peek(index + 1) == 't') {
      break;
    }
    const std::size_t end = end_of_string(input, index);
    const std::string key{input.window().substr(index + 1, end - index - 1)};
    index = skip_space(input, end + 1);
    if (input.peek(end) != '"' || input.peek(index) != ':') {
      break;
    }
    index = skip_space(input, index + 1);
    const char first = input.peek(index);
    if (first == '[' && key == "items" && has_version) {
      return ListHead{index + 1};
    }
    if (first == '[' && std::ranges::count(kSlurmLists, key) > 0 &&
        input.peek(skip_space(input, index + 1)) == '{') {
      return ListHead{index + 1, /*is_from_slurm=*/true};
    }
    if (std::ranges::count(kKeysBeforeItems, key) == 0) {
      break;
    }
    has_version = has_version || key == "apiVersion";
    index = skip_space(input, end_of_value(input, index));
    if (input.peek(index) != ',') {
      break;
    }
  }
  return std::nullopt;
}

ObjectExtent measure_list_tail(Input& input) {
  return find_end(input, 1, "{");
}

std::optional<std::size_t> measure_scalar_element(Input& input, std::size_t index) {
  std::size_t end = index;
  if (input.peek(index) == '"') {
    end = end_of_string(input, index) + 1;
  } else {
    const auto ends_literal = [](char byte) { return byte == ',' || byte == ']' || byte <= ' '; };
    while (end - index < kMaxLiteralBytes && !ends_literal(input.peek(end))) {
      ++end;
    }
    if (!is_json_literal(input.window().substr(index, end - index))) {
      return std::nullopt;
    }
  }
  const char next = input.peek(skip_space(input, end));
  return next == ',' || next == ']' ? std::optional{end - index} : std::nullopt;
}

std::size_t measure_damage(Input& input, std::size_t max_length) {
  const char first = input.peek(0);
  // An event that was commented out must stay out.
  const bool is_comment = first == '#' || (first == '/' && input.peek(1) == '/');
  const bool may_span_lines = first == '{' || first == '"';
  char previous = first;
  std::size_t index = 1;
  for (; index < max_length && input.has(index); ++index) {
    const char byte = input.window()[index];
    if (byte == '\n') {
      if (!may_span_lines || !continues_object(input, index + 1)) {
        break;
      }
      index = std::min(skip_space(input, index), max_length) - 1;
    }
    if (byte == '{' && !is_comment && may_begin_event(input, index, previous)) {
      break;
    }
    previous = is_space(byte) ? previous : byte;
  }
  return index;
}

}  // namespace fleetpulse::formats
