#include "connectors/formats/event_builder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "connectors/formats/field_reader.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"
#include "events/node_name.h"

namespace fleetpulse::formats {
namespace {

using enum Field;

constexpr auto kJobKinds = names("batch", "interactive", "debug");
constexpr std::size_t kFirstNodeType = kCount<JobEventType>;
constexpr std::size_t kPowerType = kFirstNodeType + kCount<NodeEventType>;
static_assert(kEventTypes[kPowerType] == "power.reading");
constexpr std::size_t kListType = kPowerType + 2;
static_assert(kEventTypes[kListType] == "jobs.listed");

double required_quantity(FieldReader& fields, Field field) {
  return fields.required(field, fields.quantity(field));
}

std::string_view required_name(FieldReader& fields, Field field) {
  return fields.required(field, fields.name(field));
}

void read_descriptor(FieldReader& fields, Field field, std::string& into) {
  if (field != kKind) {
    into = fields.name(field);
  } else if (const auto kind = fields.choice(field, kJobKinds)) {
    into = kJobKinds[*kind];
  }
}

void read_descriptor(FieldReader& fields, Field field, std::optional<double>& into) {
  into = fields.quantity(field);
}

void read_descriptor(FieldReader& fields, Field /*field*/, std::vector<std::string>& into) {
  into = fields.nodes();
}

void read_descriptor(FieldReader& fields, Field /*field*/, Features& into) {
  into = fields.features();
}

/// Returns whether any descriptor is present.
bool read_descriptors(const Record& record, FieldReader& fields, Descriptors& into) {
  bool any = false;
  std::uint8_t index = 0;
  for_each_descriptor([&](std::string_view, auto member) {
    if (const auto field = static_cast<Field>(index++); record.has(field)) {
      read_descriptor(fields, field, into.*member);
      any = any || is_present(into.*member);
    }
  });
  return any;
}

/// A time in the life of the attempt that ends at `end`.
std::optional<Time> read_milestone(FieldReader& fields, Field field, Time end) {
  const auto time = fields.time(field);
  // A requeue can renew the time of submission just before the end is reported.
  const Duration leeway = field == kSubmitted ? kMaxTimeAhead : Duration{};
  if (time && *time > end + leeway) {
    fields.fail(field, "is after the attempt's end, " + format_time(end));
  } else if (time && end - *time > kMaxSpan) {
    fields.fail(field, "is more than " + std::to_string(kMaxSpan / kDay) +
                           " days before the attempt's end, " + format_time(end));
  }
  return time;
}

/// A rank, or a count of ranks.
std::optional<std::int32_t> read_ranks(FieldReader& fields, Field field) {
  const auto ranks = fields.count(field);
  if (ranks > static_cast<std::int64_t>(kMaxGpus)) {
    fields.fail(field, "is more than any job has GPUs");
  }
  return ranks ? std::optional{static_cast<std::int32_t>(*ranks)} : std::nullopt;
}

void read_job(FieldReader& fields, JobMessage& message) {
  message.job = fields.required(kJob, fields.identifier(kJob));
  JobEvent& event = message.event;
  event.node = fields.node();
  switch (event.type) {
    case JobEventType::kProgress:
      event.step = fields.required(kStep, fields.count(kStep));
      event.throughput = fields.quantity(kThroughput);
      event.gpu_util = fields.quantity(kGpuUtil);
      break;
    case JobEventType::kCheckpoint:
      event.duration = fields.duration(kDuration);
      event.step = fields.required(kStep, fields.count(kStep));
      break;
    case JobEventType::kResumed:
      event.step = fields.required(kStep, fields.count(kStep));
      event.world_size = read_ranks(fields, kWorldSize).value_or(0);
      break;
    case JobEventType::kError:
      event.error = fields.choice<JobError>(kError).value_or(JobError::kOther);
      event.rank = read_ranks(fields, kRank);
      event.reason = fields.prose(kReason);
      break;
    case JobEventType::kPaused:
      event.duration = from_seconds(required_quantity(fields, kDuration));
      event.reason = fields.prose(kReason);
      break;
    case JobEventType::kDegraded:
      event.gpus_down = required_quantity(fields, kGpusDown);
      event.duration = from_seconds(required_quantity(fields, kDuration));
      break;
    case JobEventType::kEnded:
      event.state = fields.required(kState, fields.choice<EndState>(kState));
      event.started = read_milestone(fields, kStarted, event.time);
      event.submitted = read_milestone(fields, kSubmitted, event.time);
      event.throughput = fields.quantity(kThroughput);
      event.reason = fields.prose(kReason);
      break;
    case JobEventType::kPodStarted:
      event.pod = required_name(fields, kPod);
      event.step = fields.count(kRestart).value_or(0);
      break;
    case JobEventType::kPodEnded:
      event.pod = required_name(fields, kPod);
      event.state = fields.required(kState, fields.choice<EndState>(kState));
      event.reason = fields.prose(kReason);
      break;
    case JobEventType::kStarted:
      event.submitted = read_milestone(fields, kSubmitted, event.time);
      break;
    case JobEventType::kSubmitted:
      event.pod = fields.name(kPod);
      break;
  }
}

void read_node(FieldReader& fields, NodeEvent& event) {
  event.node = fields.node();
  if (event.type == NodeEventType::kMaintenance) {
    event.pod = fields.name(kPod);
  }
  if (event.node.empty() && event.pod.empty()) {
    fields.fail_missing(kNode, event.type == NodeEventType::kMaintenance ? ", and so is pod" : "");
  }
  switch (event.type) {
    case NodeEventType::kFault:
      event.xid = fields.count(kXid);
      event.severity = fields.choice<Severity>(kSeverity);
      event.recovery_action = fields.choice<RecoveryAction>(kRecoveryAction);
      event.message = fields.prose(kMessage);
      event.hardware = fields.name(kHardware);
      event.rack = fields.name(kRack);
      [[fallthrough]];
    case NodeEventType::kRepaired:
      event.gpu = fields.identifier(kGpu);
      event.category = fields.choice<FaultCategory>(kCategory);
      event.check = fields.name(kCheck);
      break;
    case NodeEventType::kState:
      event.state = fields.required(kState, fields.choice<NodeState>(kState));
      event.reason = fields.prose(kReason);
      event.gpus = fields.quantity(kGpus);
      event.hardware = fields.name(kHardware);
      event.driver = fields.name(kDriver);
      event.firmware = fields.name(kFirmware);
      break;
    case NodeEventType::kLastXid:
      event.gpu = fields.identifier(kGpu);
      event.xid = fields.required(kXid, fields.count(kXid));
      break;
    case NodeEventType::kMaintenance:
      event.kind = required_name(fields, kKind);
      event.duration = from_seconds(required_quantity(fields, kDuration));
      break;
  }
}

void read_power(FieldReader& fields, PowerMessage& message) {
  message.board = required_name(fields, kBoard);
  PowerReading& reading = message.reading;
  reading.watts = required_quantity(fields, kWatts);
  reading.limit_watts = fields.quantity(kLimitWatts);
  reading.gpus = fields.quantity(kGpus);
  message.parent = fields.name(kParent);
  if (message.parent == message.board) {
    fields.fail(kParent, "is the board itself");
  }
  if (reading.limit_watts && reading.watts > kMaxLoadOverLimit * *reading.limit_watts) {
    fields.fail(kWatts, "is over three times limit_watts");
  }
}

void read_inference(FieldReader& fields, InferenceSample& sample) {
  sample.id = fields.name(kId);
  Descriptors& serving = sample.serving;
  serving.model = required_name(fields, kModel);
  serving.hardware = required_name(fields, kHardware);
  serving.tp = fields.quantity(kTp);
  serving.batch_size = fields.quantity(kBatchSize);
  serving.params = fields.quantity(kParams);
  serving.precision = fields.name(kPrecision);
  serving.features = fields.features();
  sample.prompt_tokens = required_quantity(fields, kPromptTokens);
  sample.output_tokens = required_quantity(fields, kOutputTokens);
  sample.ttft_s = fields.quantity(kTtft);
  sample.tpot_s = fields.quantity(kTpot);
  sample.latency_s = fields.quantity(kLatency);
  if (!sample.ttft_s && !sample.tpot_s && !sample.latency_s) {
    fields.fail_missing(kLatency, ", and so are ttft_s and tpot_s");
  }
}

/// Comes after all other fields. A full name counts only for a node that the event names.
void read_full_node_names(const Record& record, FieldReader& fields, Event& event) {
  std::vector<std::string> full_names = fields.take_full_node_names();
  if (record.has(kFullNodeNames)) {
    std::vector<std::string_view> named = node_names_of(event);
    std::ranges::sort(named);
    std::erase_if(full_names, [&](const std::string& name) {
      return !std::ranges::binary_search(named, short_node_name(name));
    });
  }
  event.full_node_names = std::move(full_names);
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
  const std::size_t type = fields.required(kType, fields.choice(kType, kEventTypes));
  const Time time = fields.required(kTime, fields.time(kTime));
  if (time - kMaxTimeAhead > arrival) {
    fields.fail(kTime, "is more than a day after its arrival at " + format_time(arrival),
                RejectReason::kFutureTime);
  }
  const std::string_view cluster = record.has(kCluster) ? fields.name(kCluster) : options.cluster;
  if (!cluster.empty()) {
    event.cluster = cluster;
    event.says_default = cluster == kDefaultCluster;
  }

  if (type < kFirstNodeType) {
    auto& message = std::get<JobMessage>(event.body);
    message.event.type = static_cast<JobEventType>(type);
    message.event.time = time;
    read_job(fields, message);
    if (record.has_descriptors()) {
      message.event.descriptors = share_descriptors(record, fields);
    }
  } else if (type < kPowerType) {
    const auto node_type = static_cast<NodeEventType>(type - kFirstNodeType);
    read_node(fields, event.body.emplace<NodeEvent>(NodeEvent{.type = node_type, .time = time}));
  } else if (type == kPowerType) {
    read_power(fields, event.body.emplace<PowerMessage>(PowerMessage{.reading = {.time = time}}));
  } else if (type == kListType) {
    event.body = JobList{time, std::string{fields.name(kScheduler)}, fields.prose(kCovers),
                         fields.listed_jobs()};
  } else {
    read_inference(fields, event.body.emplace<InferenceSample>(InferenceSample{.time = time}));
  }
  read_full_node_names(record, fields, event);
  return std::move(fields.failure());
}

std::shared_ptr<const Descriptors> EventBuilder::share_descriptors(const Record& record,
                                                                   FieldReader& fields) {
  Descriptors descriptors;
  if (!read_descriptors(record, fields, descriptors)) {
    return nullptr;
  }
  if (!descriptors_ || *descriptors_ != descriptors) {
    descriptors_ = std::make_shared<const Descriptors>(std::move(descriptors));
  }
  return descriptors_;
}

}  // namespace fleetpulse::formats
