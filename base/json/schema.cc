#include "base/json/schema.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

namespace fleetpulse::json {
namespace {

Schema of_type(const char* type) {
  return {{"type", type}};
}

/// Any of `options`. One plain type or null is written as a list of types, which reads better.
Schema union_of(const Schema& options) {
  Schema flat = Schema::array();
  for (const Schema& option : options) {
    for (const Schema& each : option.value("anyOf", Schema::array({option}))) {
      if (std::ranges::count(flat, each) == 0) {
        flat.push_back(each);
      }
    }
  }
  const Schema null = of_type("null");
  if (flat.size() == 2 && std::ranges::count(flat, null) == 1) {
    Schema other = flat[flat[0] == null ? 1 : 0];
    if (other.contains("type") && other["type"].is_string()) {
      other["type"] = Schema::array({other["type"], "null"});
      if (other.contains("enum")) {
        other["enum"].push_back(nullptr);
      }
    }
    if (other.contains("type")) {
      return other;
    }
  }
  return {{"anyOf", flat}};
}

/// An object, array or union whose parts are still arriving.
struct Open {
  Schema schema;
  Schema::json_pointer slot{""};  ///< Where the next part goes.
  std::string about;              ///< The next part's description.
  std::string name;
  std::size_t option_count = 0;  ///< Of a union.
};

class SchemaSink final : public Sink {
 public:
  explicit SchemaSink(Definitions& definitions) : definitions_(definitions) {}

  const Schema& result() const { return result_; }

  bool wants_schema() const override { return true; }

  void null() override { add(of_type("null")); }
  void boolean(bool /*value*/) override { add(of_type("boolean")); }
  void integer(std::int64_t /*value*/) override { add(of_type("integer")); }
  void number(double /*value*/) override { add(of_type("number")); }
  void text(std::string_view /*value*/, Choices choices) override { add(text_among(choices)); }
  void time(Time /*value*/) override { add({{"type", "string"}, {"format", "date-time"}}); }

  void begin_object() override { open_.push_back(Open{.schema = of_type("object")}); }
  void name_object(std::string_view name) override { open_.back().name = name; }
  void end_object() override { close(); }

  void key(std::string_view name, std::string_view about, bool is_required) override {
    Open& object = open_.back();
    object.slot = Schema::json_pointer{"/properties"} / std::string{name};
    object.about = about;
    object.schema[object.slot] = nullptr;
    if (is_required) {
      object.schema["required"].push_back(name);
    }
  }

  void any_key(Choices choices) override {
    open_.back().slot = Schema::json_pointer{"/additionalProperties"};
    if (!choices.empty()) {
      open_.back().schema["propertyNames"] = text_among(choices);
    }
  }

  void begin_array() override {
    open_.push_back(Open{.schema = of_type("array"), .slot = Schema::json_pointer{"/items"}});
  }
  void end_array() override { close(); }

  void any_of(std::size_t count) override {
    open_.push_back({.schema = Schema::array(), .option_count = count});
  }

 private:
  static Schema text_among(Choices choices) {
    Schema schema = of_type("string");
    for (const std::string_view choice : choices) {
      schema["enum"].push_back(choice);
    }
    return schema;
  }

  void close() {
    const Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.option_count > 0) {
      add(union_of(closed.schema));
    } else {
      add(closed.name.empty() ? closed.schema : definitions_.define(closed.name, closed.schema));
    }
  }

  void add(Schema part) {
    if (open_.empty()) {
      result_ = std::move(part);
    } else if (Open& whole = open_.back(); whole.option_count == 0) {
      if (!whole.about.empty()) {
        part["description"] = whole.about;
      }
      whole.schema[whole.slot] = std::move(part);
    } else {
      whole.schema.push_back(std::move(part));
      if (whole.schema.size() == whole.option_count) {
        close();
      }
    }
  }

  Definitions& definitions_;
  std::vector<Open> open_;
  Schema result_;
};

}  // namespace

Schema Definitions::define(std::string_view name, const Schema& schema) {
  const std::string key{name};
  if (by_name_.contains(key) && by_name_[key] != schema) {
    throw std::logic_error("two schemas are named " + key);
  }
  by_name_[key] = schema;
  return {{"$ref", path_ + key}};
}

Schema Definitions::schema_of(const std::function<void(Sink&)>& write) {
  SchemaSink sink{*this};
  write(sink);
  return sink.result();
}

Shape shape_of(std::function<void(Sink&)> write) {
  return [write = std::move(write)](Definitions& definitions, Schema& into) {
    into = definitions.schema_of(write);
  };
}

}  // namespace fleetpulse::json
