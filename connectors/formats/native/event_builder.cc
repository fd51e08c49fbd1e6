#include "connectors/formats/native/event_builder.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "connectors/formats/source_settings.h"
#include "events/erased_users.h"
#include "events/limits.h"
#include "events/node_name.h"

namespace fleetpulse::formats {
namespace {

using events::FieldRules;
using events::Holds;

// A rejection names the first bad field. The fields listed here are checked first, in this order,
// and all others after them as they are declared. A new field needs no entry.
constexpr auto kAsDeclared = names();
constexpr auto kFirstOfJob = names("node", "pod", "state", "gpus_down", "duration_s", "started");
constexpr auto kFirstOfNode = names("node", "pod", "state", "reason", "gpus", "xid", "severity",
                                    "recovery_action", "message", "hardware", "rack");
constexpr auto kFirstOfServing = names("model", "hardware", "tp");

/// The positions of a struct's declarations, with those named in `kFirst` moved to the front.
template <class Struct, const auto& kFirst>
constexpr auto kCheckOrder = [] {
  constexpr auto kDeclared = events::kDeclaredNames<Struct>;
  const auto rank = [&](std::size_t index) {
    return std::pair{std::ranges::find(kFirst, kDeclared[index]) - kFirst.begin(), index};
  };
  std::array<std::size_t, kDeclared.size()> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, rank);
  return order;
}();

/// Fills the structs of one event from a record, as their declarations say.
class BodyReader {
 public:
  /// `type` is a position in `kEventTypes`.
  BodyReader(const Record& record, FieldReader& fields, std::size_t type, Time time)
      : record_{record}, fields_{fields}, type_{type}, time_{time} {}

  /// Reads the members that have keys. Keyless members are left as they are.
  template <const auto& kFirst = kAsDeclared, class Struct>
  void read(Struct& into) {
    [&]<std::size_t... kTurn>(std::index_sequence<kTurn...>) {
      (this->read_field<events::FieldAt<Struct, kCheckOrder<Struct, kFirst>[kTurn]>>(into), ...);
    }(std::make_index_sequence<events::kDeclaredNames<Struct>.size()>{});
  }

  void read_body(NodeEvent& event) {
    if (event.type == NodeEventType::kMaintenance && !record_.has(Field::kNode) &&
        !record_.has(Field::kPod)) {
      fields_.fail_missing(Field::kNode, ", and so is pod");
    }
    if (event.type == NodeEventType::kLastXid) {
      read(event);
    } else {
      read<kFirstOfNode>(event);
    }
  }

  void read_body(PowerMessage& message) {
    read(message);
    const PowerReading& reading = message.reading;
    if (message.parent == message.board) {
      fields_.fail(Field::kParent, "is the board itself");
    }
    if (reading.limit_watts && reading.watts > kMaxLoadOverLimit * *reading.limit_watts) {
      fields_.fail(Field::kWatts, "is over three times limit_watts");
    }
  }

  void read_body(InferenceSample& sample) {
    read(sample);
    if (!sample.ttft_s && !sample.tpot_s && !sample.latency_s) {
      fields_.fail_missing(Field::kLatency, ", and so are ttft_s and tpot_s");
    }
  }

  void read_body(GpuSample& sample) {
    read(sample);
    if (!sample.has_reading()) {
      fields_.fail_missing(declared_field("util"), ", and so is every other reading of a GPU");
    }
  }

  void read_body(HistoryChange& change) {
    constexpr Field kDigest = declared_field("erase_user_digest");
    constexpr Field kEraseTo = declared_field("erase_to");
    read(change);
    if (change.action != HistoryAction::kErase) {
      if (change.id.empty()) {
        fields_.fail_missing(Field::kId);
      }
    } else if (!change.user_digest.empty()) {
      if (!is_user_digest(change.user_digest)) {
        fields_.fail(kDigest, "is not 16 hexadecimal digits");
      }
    } else if (!record_.has(Field::kCluster)) {
      // A source's default cluster must not decide what is erased.
      fields_.fail_missing(Field::kCluster, ", and so is erase_user_digest");
    } else if (!change.to) {
      fields_.fail_missing(kEraseTo);
    } else if (change.range().empty()) {
      fields_.fail(kEraseTo, "is not after erase_from");
    }
  }

 private:
  template <class Declared, class Struct>
  void read_field(Struct& into) {
    if constexpr (Declared::kName.empty()) {
      read_nested(into.*Declared::kMember);
    } else if (Declared::kRules.is_on(type_)) {
      constexpr Field kField = declared_field(Declared::kName);
      const bool is_given =
          record_.has(kField) && read_value(kField, Declared::kRules, into.*Declared::kMember);
      if (!is_given && Declared::kRules.required.contains(type_)) {
        fields_.fail_missing(kField);
      }
    }
  }

  void read_nested(Descriptors& serving) { read<kFirstOfServing>(serving); }
  void read_nested(JobEvent& event) { read<kFirstOfJob>(event); }

  template <class Member>
  void read_nested(Member& member) {
    if constexpr (events::Declared<Member>) {
      read(member);
    }
  }

  // Each `read_value` returns whether the field had a usable value.

  bool read_value(Field field, const FieldRules& rules, std::string& into) {
    if (!rules.choices.empty()) {
      const auto index = fields_.choice(field, rules.choices);
      into = index ? rules.choices[*index] : std::string_view{};
    } else if (rules.holds == Holds::kFreeText) {
      into = fields_.prose(field);
    } else if (rules.holds == Holds::kGpuIndices) {
      into = fields_.gpu_indices(field);
    } else if (rules.holds == Holds::kNodeName) {
      into = fields_.node(field);
    } else {
      into = rules.holds == Holds::kIdentifier ? fields_.identifier(field) : fields_.name(field);
    }
    return !into.empty();
  }

  bool read_value(Field /*field*/, const FieldRules& /*rules*/, std::vector<std::string>& into) {
    into = fields_.nodes();
    return !into.empty();
  }

  bool read_value(Field /*field*/, const FieldRules& /*rules*/, Features& into) {
    into = fields_.features();
    return !into.empty();
  }

  bool read_value(Field field, const FieldRules& /*rules*/, std::vector<ListedJob>& into) {
    if (record_[field].kind != Value::Kind::kList) {
      fields_.fail(field, "is not a JSON array");
    } else if (record_.jobs.size() > kMaxListedJobs) {
      fields_.fail(field, "has more than " + std::to_string(kMaxListedJobs) + " entries",
                   RejectReason::kTooLarge);
    }
    into.reserve(record_.jobs.size());
    Record entry;
    FieldReader entry_fields = fields_.reader_of(entry);
    for (const ListedValues& values : record_.jobs) {
      if (fields_.failure()) {
        break;
      }
      entry.clear();
      for (std::size_t index = 0; index < values.size(); ++index) {
        entry.set(kListedFields[index], values[index]);
      }
      BodyReader{entry, entry_fields, type_, time_}.read(into.emplace_back());
      fields_.failure() = std::move(entry_fields.failure());
    }
    return true;
  }

  template <class Scalar>
  bool read_value(Field field, const FieldRules& rules, std::optional<Scalar>& into) {
    into = scalar<Scalar>(field, rules);
    return into.has_value();
  }

  template <class Scalar>
  bool read_value(Field field, const FieldRules& rules, Scalar& into) {
    const std::optional<Scalar> value = scalar<Scalar>(field, rules);
    into = value.value_or(into);
    return value.has_value();
  }

  template <class Scalar>
  std::optional<Scalar> scalar(Field field, const FieldRules& rules) {
    if constexpr (std::is_enum_v<Scalar>) {
      return fields_.choice<Scalar>(field);
    } else if constexpr (std::is_same_v<Scalar, Time>) {
      return rules.holds == Holds::kPastTime ? past_time(field) : fields_.time(field);
    } else if constexpr (std::is_same_v<Scalar, Duration>) {
      const auto seconds = fields_.quantity(field, rules);
      return seconds ? std::optional{from_seconds(*seconds)} : std::nullopt;
    } else if constexpr (std::is_same_v<Scalar, std::int32_t>) {
      return ranks(field, rules);
    } else if constexpr (std::is_same_v<Scalar, std::int64_t>) {
      return fields_.count(field, rules);
    } else {
      static_assert(std::is_same_v<Scalar, double>, "a field of this type cannot be read yet");
      return fields_.quantity(field, rules);
    }
  }

  std::optional<Time> past_time(Field field) {
    const auto time = fields_.time(field);
    // A requeue can renew the time of submission just before the end is reported.
    const Duration leeway = field == Field::kSubmitted ? kMaxTimeAhead : Duration{};
    if (time && *time > time_ + leeway) {
      fields_.fail(field, "is after the attempt's end, " + format_time(time_));
    } else if (time && time_ - *time > kMaxSpan) {
      fields_.fail(field, "is more than " + std::to_string(kMaxSpan / kDay) +
                              " days before the attempt's end, " + format_time(time_));
    }
    return time;
  }

  std::optional<std::int32_t> ranks(Field field, const FieldRules& rules) {
    const auto count = fields_.count(field, rules);
    if (count > static_cast<std::int64_t>(kMaxGpus)) {
      fields_.fail(field, "is more than any job has GPUs");
    }
    return count ? std::optional{static_cast<std::int32_t>(*count)} : std::nullopt;
  }

  const Record& record_;
  FieldReader& fields_;
  std::size_t type_;
  Time time_;
};

/// Call this after all other fields are read: a full name counts only for a node of the event.
void read_full_node_names(const Record& record, FieldReader& fields, Event& event) {
  std::vector<std::string> full_names = fields.take_full_node_names();
  if (record.has(Field::kFullNodeNames)) {
    std::vector<std::string_view> named = node_names_of(event);
    std::ranges::sort(named);
    std::erase_if(full_names, [&](const std::string& name) {
      return !std::ranges::binary_search(named, short_node_name(name));
    });
  }
  event.full_node_names = std::move(full_names);
}

void read_origin(FieldReader& fields, const DecodeOptions& options, Event& event) {
  if (!options.import_id.empty()) {
    event.import_id = options.import_id;
  } else if (const std::string_view id = fields.name(declared_field("import_id")); !id.empty()) {
    event.import_id = id;
  }
  std::int64_t* const revision = options.revision > 0 ? revision_in(event) : nullptr;
  if (revision != nullptr && *revision == 0) {
    *revision = options.revision;
  }
}

}  // namespace

std::optional<Rejection> EventBuilder::build(const Record& record, NumberReader& numbers,
                                             const DecodeOptions& options, Time arrival,
                                             Event& event) {
  FieldReader fields{record, numbers, options.time_zone,
                     source_of(options).node_names == NodeNames::kShort};
  if (const auto field = record.conflict()) {
    fields.fail(*field, "differs from an earlier value of that field");
  }
  const std::size_t type = fields.required(Field::kType, fields.choice(Field::kType, kEventTypes));
  const Time time = fields.required(Field::kTime, fields.time(Field::kTime));
  if (time - kMaxTimeAhead > arrival) {
    fields.fail(Field::kTime, "is more than a day after its arrival at " + format_time(arrival),
                RejectReason::kFutureTime);
  }
  const std::string_view cluster =
      record.has(Field::kCluster) ? fields.name(Field::kCluster) : options.cluster;
  if (!cluster.empty()) {
    event.cluster = cluster;
    event.says_default = cluster == kDefaultCluster;
  }

  BodyReader reader{record, fields, type, time};
  if (type < kFirstNodeType) {
    auto& message = std::get<JobMessage>(event.body);
    message.event.type = static_cast<JobEventType>(type);
    message.event.time = time;
    reader.read(message);
    if (record.has_descriptors()) {
      Descriptors descriptors;
      reader.read(descriptors);
      message.event.descriptors = share(std::move(descriptors));
    }
  } else if (type < kPowerType) {
    const auto node_type = static_cast<NodeEventType>(type - kFirstNodeType);
    reader.read_body(event.body.emplace<NodeEvent>(NodeEvent{.type = node_type, .time = time}));
  } else if (type == kPowerType) {
    reader.read_body(event.body.emplace<PowerMessage>(PowerMessage{.reading = {.time = time}}));
  } else if (type == kInferenceType) {
    reader.read_body(event.body.emplace<InferenceSample>(InferenceSample{.time = time}));
  } else if (type == kGpuSampleType) {
    reader.read_body(event.body.emplace<GpuSample>(GpuSample{.time = time}));
  } else if (type == kJobListType) {
    reader.read(event.body.emplace<JobList>(JobList{.time = time}));
  } else if (type == kFeedSignsType) {
    reader.read(event.body.emplace<FeedSigns>(FeedSigns{.time = time}));
  } else if (type == kHistoryChangeType) {
    if (!options.import_id.empty()) {
      fields.fail(Field::kType, "cannot be part of an import, since it could not be undone");
    }
    reader.read_body(event.body.emplace<HistoryChange>(HistoryChange{.time = time}));
  } else {
    reader.read(event.body.emplace<ClosedStatementPart>(ClosedStatementPart{.time = time}));
  }
  read_full_node_names(record, fields, event);
  read_origin(fields, options, event);
  return std::move(fields.failure());
}

std::shared_ptr<const Descriptors> EventBuilder::share(Descriptors&& descriptors) {
  bool has_any = false;
  for_each_descriptor(
      [&](std::string_view, auto member) { has_any = has_any || is_present(descriptors.*member); });
  if (!has_any) {
    return nullptr;
  }
  if (!descriptors_ || *descriptors_ != descriptors) {
    descriptors_ = std::make_shared<const Descriptors>(std::move(descriptors));
  }
  return descriptors_;
}

}  // namespace fleetpulse::formats
