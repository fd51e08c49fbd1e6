#pragma once

// A field of a look-up's request is declared once, as a constant, and listed in its object's
// `RequestForm`. Reading it, its schema and the notes on unknown fields all follow from that.

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/schema.h"
#include "events/descriptors.h"

namespace fleetpulse::answers {

/// A request that cannot be answered. `what()` names the field and the cause.
class BadPredictionRequest : public std::runtime_error {
 public:
  BadPredictionRequest(std::string field, const std::string& problem)
      : std::runtime_error(field.empty() ? problem : field + ": " + problem),
        field_(std::move(field)) {}

  const std::string& field() const { return field_; }

 private:
  std::string field_;
};

struct RequestField {
  static constexpr std::size_t kMaxTextBytes = 1024;

  enum class Type : std::uint8_t {
    kText,      ///< A string, or a number that is taken as one.
    kAmount,    ///< A number from 0.
    kPositive,  ///< A number above 0.
    kOther,     ///< `refine` gives the whole schema.
  };

  std::string_view name;
  Type type = Type::kText;
  std::string_view about;
  /// Changes the schema of the field's value.
  void (*refine)(json::Definitions& definitions, json::Schema& schema) = nullptr;
};

/// One kind of object in a request. It has a job's descriptors, and `fields` besides.
struct RequestForm {
  std::string_view name;  ///< The schema's name in the OpenAPI document.
  std::vector<RequestField> fields;
  std::vector<std::string_view> required;
  std::string_view about;
  std::string_view example_json;

  /// Defines the object's schema, and gives a reference to it.
  json::Schema schema(json::Definitions& definitions) const;

  /// Adds a note on each of the first few fields of `object` that the form lacks. They are no
  /// error, since a caller may pass on a whole event, but a misspelt one must not go unnoticed.
  void note_unknown_fields(const nlohmann::json& object, std::vector<std::string>& notes) const;
};

/// Reads one JSON object. As in events, `null` and `""` are absent. A wrong value throws
/// BadPredictionRequest.
class RequestReader {
 public:
  /// `object` outlives the reader. Errors name fields after `path`, which is empty or like `[3].`.
  RequestReader(const nlohmann::json& object, std::string path)
      : object_(object), path_(std::move(path)) {}

  const nlohmann::json& object() const { return object_; }
  const std::string& path() const { return path_; }

  /// Null if the field is absent.
  const nlohmann::json* find(std::string_view name) const;

  std::string text(const RequestField& field) const;
  std::optional<double> number(const RequestField& field) const;
  Descriptors descriptors() const;

  /// Refuses the object unless it has the form's required fields.
  void require(const RequestForm& form) const;
  [[noreturn]] void refuse(std::string_view name, const std::string& problem) const;

 private:
  void read(std::string_view name, std::string& value) const;
  void read(std::string_view name, std::optional<double>& value) const;
  void read(std::string_view name, Features& features) const;
  /// A job's nodes are not known before it is placed, so they are ignored.
  void read(std::string_view /*name*/, std::vector<std::string>& /*nodes*/) const {}
  void refuse_zero(std::string_view name) const;

  const nlohmann::json& object_;
  std::string path_;
};

}  // namespace fleetpulse::answers
