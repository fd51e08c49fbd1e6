#include "connectors/formats/json/native_parser.h"

#include <simdjson.h>

#include <string>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

namespace json = simdjson::ondemand;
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
    json::document document;
    SIMDJSON_TRY(parser_.iterate(padded_.data(), text.size(), padded_.size()).get(document));
    json::object object;
    SIMDJSON_TRY(document.get_object().get(object));
    for (auto member : object) {
      std::string_view key;
      SIMDJSON_TRY(member.unescaped_key().get(key));
      const auto field = field_named(key);
      field_ = field ? field : field_;
      Value value;
      SIMDJSON_TRY(read_value(member.value_unsafe().value(), field, 1, value));
      if (field) {
        record.set(*field, value);
      }
    }
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  error_code read_value(json::value& source, std::optional<Field> field, std::size_t depth,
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
    value = token[0] == '[' ? kListValue : kObjectValue;
    if (field == Field::kJobs && token[0] == '[') {
      return read_jobs(source, depth + 1);
    }
    return token[0] == '[' ? read_list(source, field == Field::kNodes, depth + 1)
                           : read_object(source, field == Field::kFeatures, depth + 1);
  }

  error_code read_list(json::value& source, bool holds_nodes, std::size_t depth) {
    json::array list;
    SIMDJSON_TRY(source.get_array().get(list));
    for (auto element : list) {
      SIMDJSON_TRY(element.error());
      Value value;
      SIMDJSON_TRY(read_value(element.value_unsafe(), std::nullopt, depth, value));
      if (holds_nodes && !value.text.empty() && record_->nodes.size() <= kMaxNodes) {
        record_->nodes.push_back(value);
      }
    }
    return simdjson::SUCCESS;
  }

  /// Each is an id, or an object with more to say.
  error_code read_jobs(json::value& source, std::size_t depth) {
    json::array list;
    SIMDJSON_TRY(source.get_array().get(list));
    for (auto element : list) {
      SIMDJSON_TRY(element.error());
      ListedValues entry;
      json::value& value = element.value_unsafe();
      SIMDJSON_TRY(value.raw_json_token().starts_with('{')
                       ? read_listed_job(value, depth + 1, entry)
                       : read_value(value, std::nullopt, depth, entry.job));
      if (record_->jobs.size() <= kMaxListedJobs) {
        record_->jobs.push_back(entry);
      }
    }
    return simdjson::SUCCESS;
  }

  error_code read_listed_job(json::value& source, std::size_t depth, ListedValues& entry) {
    json::object object;
    SIMDJSON_TRY(source.get_object().get(object));
    for (auto member : object) {
      std::string_view key;
      SIMDJSON_TRY(member.unescaped_key().get(key));
      Value value;
      SIMDJSON_TRY(read_value(member.value_unsafe().value(), std::nullopt, depth, value));
      for (const auto& [name, place] : {std::pair{"job", &entry.job},
                                        {"state", &entry.state},
                                        {"pod", &entry.pod},
                                        {"reason", &entry.reason}}) {
        *place = key == name ? value : *place;
      }
    }
    return simdjson::SUCCESS;
  }

  error_code read_object(json::value& source, bool holds_features, std::size_t depth) {
    json::object object;
    SIMDJSON_TRY(source.get_object().get(object));
    for (auto member : object) {
      std::string_view key;
      SIMDJSON_TRY(member.unescaped_key().get(key));
      Value value;
      SIMDJSON_TRY(read_value(member.value_unsafe().value(), std::nullopt, depth, value));
      if (holds_features && !value.text.empty() && record_->features.size() <= kMaxFeatures) {
        record_->features.emplace_back(key, value);
      }
    }
    return simdjson::SUCCESS;
  }

  /// Parses a repaired copy, to see which field the repair lands in.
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

  json::parser parser_;
  std::string padded_;
  Record* record_ = nullptr;
  /// The latest known key of the outermost object. Any other may be a piece of a script.
  std::optional<Field> field_;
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
