#include "connectors/formats/json/native_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

bool is_number(std::string_view token) {
  std::size_t at = 0;
  const auto skip = [&](char one, char other) {
    const bool found = at < token.size() && (token[at] == one || token[at] == other);
    at += found ? 1 : 0;
    return found;
  };
  const auto skip_digits = [&] {
    const std::size_t from = at;
    while (at < token.size() && is_digit(token[at])) {
      ++at;
    }
    return at > from;
  };
  skip('-', '-');
  if (!skip('0', '0') && !skip_digits()) {
    return token.substr(at) == "Infinity" || token == "NaN";
  }
  if (skip('.', '.') && !skip_digits()) {
    return false;
  }
  if (skip('e', 'E')) {
    skip('+', '-');
    return skip_digits() && at == token.size();
  }
  return at == token.size();
}

error_code read_literal(std::string_view token, Value& value) {
  while (!token.empty() && is_space(token.back())) {
    token.remove_suffix(1);
  }
  if (is_number(token)) {
    value = {Value::Kind::kNumber, token};
  } else if (token == "true" || token == "false") {
    value = {Value::Kind::kBoolean, token};
  } else if (token != "null") {
    return simdjson::TAPE_ERROR;
  }
  return simdjson::SUCCESS;
}

}  // namespace

bool is_json_literal(std::string_view token) {
  Value unused;
  return read_literal(token, unused) == simdjson::SUCCESS;
}

// simdjson's on-demand parser is twice as fast as its DOM, but checks only what is read. So every
// value is read, wanted or not: a damaged record must not pass for a whole one.
class JsonObjectParser::Implementation {
 public:
  std::optional<Rejection> parse(std::string_view text, Record& record) {
    const error_code error = read_document(text, record);
    if (error == simdjson::SUCCESS) {
      return std::nullopt;
    }
    return error == simdjson::UTF8_ERROR ? locate_bad_utf8(text) : explain(error);
  }

 private:
  error_code read_document(std::string_view text, Record& record) {
    record_ = &record;
    field_.reset();
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, '\0');
    ondemand::document document;
    SIMDJSON_TRY(parser_.iterate(padded_.data(), text.size(), padded_.size()).get(document));
    ondemand::object object;
    SIMDJSON_TRY(document.get_object().get(object));
    Field before = Field::kNodes;  // Any field will do, to stand before the first.
    for (auto member : object) {
      SIMDJSON_TRY(member.error());
      // A producer writes its keys in the same order each time, so most need no look-up.
      std::optional<Field> field = next_fields_[before];
      if (!member.value_unsafe().key().unsafe_is_equal(name_of(*field))) {
        std::string_view key;
        SIMDJSON_TRY(member.unescaped_key().get(key));
        field = field_named(key);
      }
      if (field) {
        next_fields_[std::exchange(before, *field)] = *field;
        field_ = field;
      }
      Value value;
      SIMDJSON_TRY(read_value(member.value_unsafe().value(), field, 1, value));
      if (field) {
        record.set(*field, value);
      }
    }
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  error_code read_value(ondemand::value& source, std::optional<Field> field, std::size_t depth,
                        Value& value) {
    const std::string_view token = source.raw_json_token();
    if (token.starts_with('"')) {
      return source.get_string().get(value.text);
    }
    if (!token.starts_with('[') && !token.starts_with('{')) {
      return read_literal(token, value);
    }
    if (depth >= kMaxNesting) {
      return simdjson::DEPTH_ERROR;
    }
    if (token[0] == '[') {
      value = kListValue;
      return read_list(source, field, depth + 1);
    }
    value = kObjectValue;
    return read_object(source, depth + 1, [&](std::string_view key, Value member) {
      if (field == Field::kFeatures && !member.text.empty() &&
          record_->features.size() <= kMaxFeatures) {
        record_->features.emplace_back(key, member);
      }
    });
  }

  error_code read_list(ondemand::value& source, std::optional<Field> field, std::size_t depth) {
    ondemand::array list;
    SIMDJSON_TRY(source.get_array().get(list));
    for (auto element : list) {
      SIMDJSON_TRY(element.error());
      Value value;
      SIMDJSON_TRY(field == Field::kJobs
                       ? read_listed_job(element.value_unsafe(), depth)
                       : read_value(element.value_unsafe(), std::nullopt, depth, value));
      if (field == Field::kNodes && !value.text.empty() && record_->nodes.size() <= kMaxNodes) {
        record_->nodes.push_back(value);
      }
    }
    return simdjson::SUCCESS;
  }

  /// An element of `jobs` is a job's id, or an object with the id and more.
  error_code read_listed_job(ondemand::value& source, std::size_t depth) {
    static_assert(kListedFields[0] == Field::kJob);
    ListedValues entry;
    const auto keep = [&](std::string_view key, Value value) {
      const auto* const found = std::ranges::find(kListedFields, key, name_of<Field>);
      if (found != kListedFields.end()) {
        entry[found - kListedFields.begin()] = value;
      }
    };
    SIMDJSON_TRY(source.raw_json_token().starts_with('{')
                     ? read_object(source, depth + 1, keep)
                     : read_value(source, std::nullopt, depth, entry[0]));
    if (record_->jobs.size() <= kMaxListedJobs) {
      record_->jobs.push_back(entry);
    }
    return simdjson::SUCCESS;
  }

  /// Calls `take(key, value)` for each member.
  template <class Take>
  error_code read_object(ondemand::value& source, std::size_t depth, const Take& take) {
    ondemand::object object;
    SIMDJSON_TRY(source.get_object().get(object));
    for (auto member : object) {
      std::string_view key;
      SIMDJSON_TRY(member.unescaped_key().get(key));
      Value value;
      SIMDJSON_TRY(read_value(member.value_unsafe().value(), std::nullopt, depth, value));
      take(key, value);
    }
    return simdjson::SUCCESS;
  }

  /// Finds the field with the bad bytes, by parsing a copy in which they are replaced by U+FFFD.
  Rejection locate_bad_utf8(std::string_view text) {
    Record repaired;
    if (read_document(to_valid_utf8(text, kMaxRecordBytes), repaired) == simdjson::SUCCESS) {
      for (const Field field : all_values<Field>()) {
        if (repaired[field].text.find(kReplacementCharacter) != std::string_view::npos) {
          return not_utf8(name_of(field), repaired[field].text);
        }
      }
    }
    return not_utf8({}, {});
  }

  Rejection explain(error_code error) const {
    const std::string place = field_ ? " at or after " + std::string{name_of(*field_)} : "";
    switch (error) {
      case simdjson::DEPTH_ERROR:
        return nested_too_deep();
      case simdjson::UNESCAPED_CHARS:
        return {.cause = "not valid JSON: a string holds a control character that is not escaped"};
      case simdjson::STRING_ERROR:
        return {.cause = "not valid JSON: a string has a bad \\ escape" + place};
      default:
        return {.cause = "not valid JSON: a quote, colon, comma or value is wrong" + place};
    }
  }

  ondemand::parser parser_;
  std::string padded_;
  Record* record_ = nullptr;
  /// The latest known key of the outermost object, for messages. Unknown keys may hold secrets.
  std::optional<Field> field_;
  EnumMap<Field, Field> next_fields_;  // The key that last followed each.
};

Rejection nested_too_deep() {
  return {.reason = RejectReason::kTooLarge,
          .cause = "the object is nested more than " + std::to_string(kMaxNesting) + " deep"};
}

JsonObjectParser::JsonObjectParser() : implementation_{std::make_unique<Implementation>()} {}
JsonObjectParser::~JsonObjectParser() = default;

std::optional<Rejection> JsonObjectParser::parse(std::string_view text, Record& record) {
  return implementation_->parse(text, record);
}

}  // namespace fleetpulse::formats
