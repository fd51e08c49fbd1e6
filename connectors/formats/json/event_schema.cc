#include "connectors/formats/json/event_schema.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "base/numbers.h"
#include "events/event.h"

namespace fleetpulse::formats {
namespace {

using events::FieldRules;
using events::Holds;
using json::Definitions;
using json::Schema;

/// In the order of `kEventTypes`.
constexpr auto kAboutTypes =
    names("A checkpoint of `step` is durable, and blocked training for `duration_s`",
          "One replica was out for the `duration_s` before `time`, while the others trained on",
          "The job gave its GPUs back. With `started`, this describes a whole attempt",
          "Training waited for the `duration_s` before `time`", "`step` steps are done",
          "The training loop begins, with `step` steps done", "The job was given its GPUs",
          "The job is waiting, and could run", "That pod stopped",
          "One of the job's pods began to run. `gpus` are the pod's own",
          "The trainer ran into an error. Unless progress follows, that is why it stopped",
          "Something broke on the node. `category` and `severity` default from the Xid",
          "That fault is over; without `category` or `check`, all of the node's",
          "The scheduler's view. A change to `up` repairs all of the node's faults",
          "Planned work that ended at `time`",
          "A sample of a gauge that keeps the GPU's last Xid; 0 is none",
          "A switchboard's load, which may be up to three times `limit_watts`",
          "How long one request to a served model took",
          "What one GPU was doing. Samples of one GPU and time combine",
          "A poll of the scheduler showed these jobs, running unless they say otherwise",
          "A piece of a month's statement as it was issued. `statement --close` writes these",
          "Which of a cluster's sources were heard in one minute. `export` writes these",
          "An import begins or is undone, or facts are erased. `undo` and `erase` write these");
static_assert(kAboutTypes.size() == kEventTypes.size());

constexpr std::string_view kAboutEvents =
    "An event as a producer should write it. fleetpulse also reads looser forms, such as numbers "
    "in quotes. It rejects what breaks a rule that only a description here can state.";
constexpr std::string_view kPatternWithoutNul = R"(^[^\x00]*$)";

Schema either(std::initializer_list<Schema> options) {
  return {{"anyOf", Schema::array_t(options)}};
}

Schema nullable(Schema schema) {
  if (!schema.contains("type")) {
    return either({schema, {{"type", "null"}}});
  }
  schema["type"] = Schema::array({schema["type"], "null"});
  if (schema.contains("enum")) {
    schema["enum"].push_back(nullptr);
  }
  return schema;
}

Schema one_word_of(std::span<const std::string_view> words) {
  return {{"type", "string"}, {"enum", words}};
}

Schema up_to(const char* type, double most, events::Zero zero = events::Zero::kAllowed) {
  return {{"type", type},
          {zero == events::Zero::kRejected ? "exclusiveMinimum" : "minimum", 0},
          {"maximum", is_exact_integer(most) ? Schema(std::llround(most)) : Schema(most)}};
}

/// Unknown keys are allowed, since the reader ignores them.
Schema open_object() {
  return {{"type", "object"}, {"additionalProperties", true}};
}

/// `GpuLastXidEvent` for `gpu.last_xid`.
std::string definition_name(std::string_view type) {
  std::string name;
  bool begins_word = true;
  for (const char letter : type) {
    if (absl::ascii_isalpha(letter)) {
      name += begins_word ? absl::ascii_toupper(letter) : letter;
    }
    begins_word = !absl::ascii_isalpha(letter);
  }
  return name + "Event";
}

/// Makes the schema of one event type from the declarations of its fields.
class TypeSchema {
 public:
  /// `type` is a position in `kEventTypes`.
  TypeSchema(Definitions& definitions, std::size_t type) : definitions_{definitions}, type_{type} {}

  /// Defines the type, and gives a reference to it.
  Schema define() {
    Schema event = open_object();
    event["description"] = kAboutTypes[type_];
    event["properties"] = {
        {"type", {{"type", "string"}, {"const", kEventTypes[type_]}}},
        {"time", time()},
        {"cluster", nullable(name())},
        {"import_id", nullable(name())},
        {"full_node_names",
         nullable({{"type", "string"},
                   {"description", "A hostlist that gives the event's nodes their domains"}})}};
    event["required"] = Schema::array({"type", "time"});
    if (type_ < kFirstNodeType) {
      add_fields(JobMessage{}, event);
      add_fields(Descriptors{}, event);
      event["allOf"].push_back(definitions_.define("JobDetails", job_details_));
    } else if (type_ < kPowerType) {
      add_fields(NodeEvent{}, event);
    } else if (type_ == kPowerType) {
      add_fields(PowerMessage{}, event);
    } else if (type_ == kInferenceType) {
      add_fields(InferenceSample{}, event);
      require_one_of({"ttft_s", "tpot_s", "latency_s"}, event);
    } else if (type_ == kGpuSampleType) {
      add_fields(GpuSample{}, event);
      require_one_of(
          {"util", "sm_active", "tensor_active", "memory_bytes", "watts", "energy_joules"}, event);
    } else if (type_ == kJobListType) {
      add_fields(JobList{}, event);
    } else if (type_ == kFeedSignsType) {
      add_fields(FeedSigns{}, event);
    } else if (type_ == kHistoryChangeType) {
      add_fields(HistoryChange{}, event);
      require_one_of({"id", "erase_user_digest", "erase_to"}, event);
    } else {
      add_fields(ClosedStatementPart{}, event);
    }
    if (kEventTypes[type_] == name_of(NodeEventType::kMaintenance)) {
      require_one_of({"node", "pod"}, event);
    }
    return definitions_.define(definition_name(kEventTypes[type_]), event);
  }

 private:
  template <class Struct>
  void add_fields(const Struct& blank, Schema& object) {
    if constexpr (events::Declared<Struct>) {
      events::for_each_declared<Struct>([&]<class Declared>(Declared) {
        const auto& member = blank.*Declared::kMember;
        if constexpr (Declared::kName.empty()) {
          this->add_fields(member, object);
        } else if (Declared::kRules.is_on(type_)) {
          this->add(Declared::kName, Declared::kRules, this->value(member, Declared::kRules),
                    object);
        }
      });
    }
  }

  void add(std::string_view key, const FieldRules& rules, Schema schema, Schema& object) {
    if (!rules.about.empty()) {
      schema["description"] = rules.about;
    }
    const bool is_required = rules.required.contains(type_);
    if (is_required) {
      object["required"].push_back(key);
    }
    const bool is_job_detail = type_ < kFirstNodeType && rules.optional.includes(kJobEventTypes);
    (is_job_detail ? job_details_ : object)["properties"][std::string{key}] =
        is_required ? schema : nullable(schema);
  }

  static void require_one_of(std::initializer_list<const char*> keys, Schema& event) {
    Schema options;
    for (const char* key : keys) {
      Schema present = event["properties"][key];
      if (present.contains("anyOf")) {
        present = Schema(present["anyOf"][0]);
      } else {
        present["type"] = Schema(present["type"][0]);
      }
      Schema option = open_object();
      option["properties"][key] = present;
      option["required"].push_back(key);
      options["anyOf"].push_back(option);
    }
    event["allOf"].push_back(options);
  }

  Schema value(const std::string& /*blank*/, const FieldRules& rules) {
    if (!rules.choices.empty()) {
      return one_word_of(rules.choices);
    }
    if (rules.holds == Holds::kFreeText) {
      return {{"type", "string"},
              {"minLength", rules.required.contains(type_) ? 1 : 0},
              {"pattern", kPatternWithoutNul},
              {"description", "Cut off after " + std::to_string(kMaxTextBytes) + " bytes"}};
    }
    if (rules.holds == Holds::kGpuIndices) {
      return {{"type", "string"}, {"pattern", kPatternWithoutNul}};
    }
    return rules.holds == Holds::kIdentifier ? identifier() : name();
  }

  Schema value(const std::vector<std::string>& /*nodes*/, const FieldRules& /*rules*/) {
    return either(
        {{{"type", "array"}, {"items", name()}, {"maxItems", kMaxNodes}}, {{"type", "string"}}});
  }

  Schema value(const std::vector<ListedJob>& /*jobs*/, const FieldRules& /*rules*/) {
    Schema entry = open_object();
    add_fields(ListedJob{}, entry);
    return {
        {"type", "array"}, {"items", either({identifier(), entry})}, {"maxItems", kMaxListedJobs}};
  }

  Schema value(const Features& /*blank*/, const FieldRules& /*rules*/) {
    Schema number = up_to("number", kMaxFeatureMagnitude);
    number["minimum"] = -kMaxFeatureMagnitude;
    return definitions_.define(
        "Features", {{"type", "object"},
                     {"additionalProperties", either({number, name(), {{"type", "boolean"}}})},
                     {"propertyNames", name()},
                     {"maxProperties", kMaxFeatures},
                     {"description", "Further numbers and strings for the predictors"}});
  }

  template <class Scalar>
  Schema value(const std::optional<Scalar>& /*blank*/, const FieldRules& rules) {
    return value(Scalar{}, rules);
  }

  template <class Scalar>
  Schema value(const Scalar& /*blank*/, const FieldRules& rules) {
    if constexpr (std::is_enum_v<Scalar>) {
      return one_word_of(kNames<Scalar>);
    } else if constexpr (std::is_same_v<Scalar, Time>) {
      return time();
    } else if constexpr (std::is_integral_v<Scalar>) {
      const double most = std::is_same_v<Scalar, std::int32_t> ? kMaxGpus : double{kMaxStep};
      return up_to("integer", std::min(rules.most, most), rules.zero);
    } else {
      return up_to("number", rules.most, rules.zero);
    }
  }

  Schema name() {
    return definitions_.define(
        "Name", {{"type", "string"},
                 {"minLength", 1},
                 {"maxLength", kMaxNameBytes},
                 {"pattern", kPatternWithoutNul},
                 {"description", "At most " + std::to_string(kMaxNameBytes) + " bytes"}});
  }

  Schema identifier() {
    return definitions_.define("Identifier", either({name(), up_to("integer", kMaxStep)}));
  }

  Schema time() {
    const auto earliest_s = kEarliestTime.time_since_epoch() / std::chrono::seconds{1};
    Schema schema = either({{{"type", "string"}, {"format", "date-time"}},
                            {{"type", "number"}, {"minimum", earliest_s}}});
    schema["description"] =
        "RFC 3339, or Unix time in s, ms, µs or ns; from 1990 to a day after its arrival";
    return definitions_.define("EventTime", schema);
  }

  Definitions& definitions_;
  std::size_t type_;
  /// The fields that are optional on all types of job event, which share one definition.
  Schema job_details_{{"type", "object"},
                      {"additionalProperties", true},
                      {"description", "What any event of a job may carry"}};
};

}  // namespace

json::Shape event_shape() {
  return [](Definitions& definitions, Schema& into) {
    Schema any{{"description", kAboutEvents}};
    for (std::size_t type = 0; type < kEventTypes.size(); ++type) {
      any["oneOf"].push_back(TypeSchema{definitions, type}.define());
    }
    // In a document of its own the event is the root, and needs no name.
    const bool is_root = any["oneOf"][0]["$ref"].get<std::string>().starts_with("#/$defs/");
    into = is_root ? any : definitions.define("Event", any);
  };
}

}  // namespace fleetpulse::formats
