#include "connectors/formats/slurm/json.h"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "connectors/formats/slurm/rows.h"
#include "connectors/formats/slurm/values.h"

namespace fleetpulse::formats {
namespace {

using enum SlurmColumn;

/// Slurm's NO_VAL. Up to 23.02, it and INFINITE, which is one more, are written as plain numbers.
constexpr std::int64_t kNoValue = 0xFFFF'FFFE;

/// A number is bare in older versions, and `{"set", "infinite", "number"}` in newer ones.
std::optional<std::int64_t> number_of(JsonValue value) {
  if (value["set"].boolean() == false || value["infinite"].boolean() == true) {
    return std::nullopt;
  }
  const auto number = (value.is_object() ? value["number"] : value).integer();
  return number >= 0 && number < kNoValue ? number : std::nullopt;
}

std::string as_text(JsonValue value) {
  return value.scalar();
}

std::string as_number(JsonValue value) {
  const auto number = number_of(value);
  return number ? std::to_string(*number) : std::string{value.text()};
}

/// For times and ids, where 0 stands for none.
std::string as_nonzero(JsonValue value) {
  return number_of(value) == 0 ? "" : as_number(value);
}

std::string joined(JsonValue value, char separator) {
  std::string list{value.text()};
  for (const JsonValue each : value.elements()) {
    list.append(list.empty() ? 0 : 1, separator).append(each.text());
  }
  return list;
}

std::string as_hostlist(JsonValue value) {
  return joined(value, ',');
}

/// From 23.11 a job's state is a list: the base state, then flags. A table prints a flag such as
/// REQUEUED in place of the base state, and so does this function.
std::string as_job_state(JsonValue value) {
  std::string_view word = value.text();
  for (const JsonValue each : value.elements()) {
    const std::optional<SlurmState> state = parse_job_state(each.text());
    word = word.empty() || (state && !state->keeps_base_state) ? each.text() : word;
  }
  return std::string{word};
}

/// Up to 22.05 a node's flags are beside its state.
std::string as_node_state(JsonValue node) {
  const std::string flags = joined(node["state_flags"], '+');
  return joined(node["state"], '+') + (flags.empty() ? "" : "+") + flags;
}

std::string as_exit_code(JsonValue value) {
  const JsonValue signal = value["signal"].first_of({"id", "signal_id"});
  const std::int64_t signal_number = number_of(signal).value_or(0);
  const std::int64_t status = signal_number > 0 ? 0 : number_of(value["return_code"]).value_or(0);
  return fmt::format("{}:{}", status, signal_number);
}

std::string as_tres(JsonValue value) {
  std::string list;
  for (const JsonValue each : value.elements()) {
    if (each["type"].text() == "gres") {
      list.append(list.empty() ? "gres/" : ",gres/").append(each["name"].text());
      list.append("=").append(as_number(each["count"]));
    }
  }
  return list;
}

/// `gres_detail` has an entry for each node of a running job, in the order of `nodes`.
std::string as_gpu_indices(JsonValue job) {
  const std::vector<JsonValue> details = job["gres_detail"].elements();
  const std::vector<std::string> nodes =
      expand_hostlist_in_order(details.empty() ? "" : job["nodes"].text()).names;
  GpuIndices indices;
  for (std::size_t index = 0; index < nodes.size() && nodes.size() == details.size(); ++index) {
    if (const GpuMask mask = parse_gres_detail(details[index].text())) {
      indices[nodes[index]] = mask;
    }
  }
  return format_gpu_indices(indices);
}

/// Where in a JSON object to find what a table has in `column`.
struct Source {
  SlurmColumn column;
  std::string_view path;  ///< Keys with dots between them. Empty for the object itself.
  std::string (*spell)(JsonValue) = as_text;
};

constexpr auto kSacctSources = std::to_array<Source>({
    {kJobIdRaw, "job_id"},
    {kCluster, "cluster"},
    {kJobName, "name"},
    {kUser, "user"},
    {kAccount, "account"},
    {kQos, "qos"},
    {kPartition, "partition"},
    {kState, "state.current", as_job_state},
    {kEligible, "time.eligible", as_nonzero},
    {kStart, "time.start", as_nonzero},
    {kEnd, "time.end", as_nonzero},
    {kTimelimitRaw, "time.limit", as_number},
    {kNodeList, "nodes"},
    {kAllocTres, "tres.allocated", as_tres},
    {kReqTres, "tres.requested", as_tres},
    {kExitCode, "exit_code", as_exit_code},
    {kFailedNode, "failed_node"},
});

constexpr auto kSqueueSources = std::to_array<Source>({
    {kJobIdRaw, "job_id"},
    {kCluster, "cluster"},
    {kJobName, "name"},
    {kUser, "user_name"},
    {kAccount, "account"},
    {kQos, "qos"},
    {kPartition, "partition"},
    {kState, "job_state", as_job_state},
    {kReason, "state_reason"},
    {kEligible, "eligible_time", as_nonzero},
    {kStart, "start_time", as_nonzero},
    {kTimelimitRaw, "time_limit", as_number},
    {kNodeList, "nodes"},
    {kAllocTres, "tres_alloc_str"},
    {kReqTres, "tres_req_str"},
    {kGpuIndices, "", as_gpu_indices},
});

constexpr auto kSinfoSources = std::to_array<Source>({
    {kCluster, "cluster"},
    {kNodeList, "nodes.nodes", as_hostlist},
    {kState, "node", as_node_state},
    {kGres, "gres.total"},
    {kReason, "reason.description"},
    {kTimestamp, "reason.time", as_nonzero},
});

/// `scontrol show nodes`, and sinfo up to 22.05.
constexpr auto kNodeSources = std::to_array<Source>({
    {kCluster, "cluster_name"},
    {kNodeList, "name"},
    {kState, "", as_node_state},
    {kGres, "gres"},
    {kReason, "reason"},
    {kTimestamp, "reason_changed_at", as_nonzero},
});

struct Shape {
  Format command;
  std::array<std::string_view, 2> required_paths;  ///< No other object has both.
  std::span<const Source> sources;
};

constexpr std::array<Shape, 4> kShapes{{
    {Format::kSacct, {"job_id", "state.current"}, kSacctSources},
    {Format::kSqueue, {"job_id", "job_state"}, kSqueueSources},
    {Format::kSinfo, {"node.state", "nodes.nodes"}, kSinfoSources},
    {Format::kSinfo, {"reason_changed_at", "state"}, kNodeSources},
}};

JsonValue at_path(JsonValue object, std::string_view path) {
  while (!path.empty()) {
    object = object[take_until(path, '.')];
  }
  return object;
}

const Shape* shape_of(JsonValue object) {
  for (const Shape& shape : kShapes) {
    if (at_path(object, shape.required_paths[0]) && at_path(object, shape.required_paths[1])) {
      return &shape;
    }
  }
  return nullptr;
}

JsonValue list_in(JsonValue object) {
  return object.first_of({"jobs", "sinfo", "nodes"});
}

void read_entry(JsonValue entry, std::string_view cluster, Time polled, SlurmPoll& poll,
                Output& output) {
  const Shape* shape = shape_of(entry);
  if (shape == nullptr) {
    output.reject({.cause = "an entry of Slurm's list is neither a job nor a node"});
    return;
  }
  EnumMap<SlurmColumn, std::string> cells;
  SlurmRow row;
  for (const Source& source : shape->sources) {
    row[source.column] = cells[source.column] = source.spell(at_path(entry, source.path));
  }
  if (cells[kCluster].empty()) {
    row[kCluster] = cluster;
  }
  if (shape->command == Format::kSinfo) {
    read_node_row(row, polled, output);
  } else {
    read_job_row(row, shape->command, poll, output);
  }
}

}  // namespace

bool is_slurm_json(JsonValue object) {
  if (object.has("type")) {
    return false;
  }
  const std::vector<JsonValue> entries = list_in(object).elements();
  return shape_of(entries.empty() ? object : entries[0]) != nullptr ||
         (object["meta"].first_of({"slurm", "Slurm"}) && object["errors"].is_array());
}

void read_slurm_json(JsonValue object, Output& output) {
  const bool is_list = shape_of(object) == nullptr;
  const std::vector<JsonValue> entries = is_list ? list_in(object).elements() : std::vector{object};
  const Shape* const shape = entries.empty() ? nullptr : shape_of(entries[0]);
  const Format command = shape != nullptr ? shape->command : Format::kSinfo;
  SlurmPoll poll{output};
  poll.begin_table(command, "", /*may_be_whole=*/is_list && command == Format::kSqueue);
  if (is_list && !object["errors"].elements().empty()) {
    output.reject({.cause = "Slurm's output lists errors, so it may lack jobs or nodes"});
  }
  for (const JsonValue entry : entries) {
    read_entry(entry, object["meta"]["slurm"]["cluster"].text(), output.time_seen(), poll, output);
  }
  poll.finish(/*was_cut_short=*/false);
}

void read_slurm_answers(const SlurmAnswers& answers, Time time, Output& output) {
  SlurmPoll poll{output};
  poll.date(time);
  for (const auto& [command, answer] :
       {std::pair{Format::kSinfo, answers.nodes}, std::pair{Format::kSqueue, answers.queue},
        std::pair{Format::kSacct, answers.accounting}}) {
    if (answer) {
      poll.begin_table(command, "", /*may_be_whole=*/command == Format::kSqueue);
      for (const JsonValue entry : list_in(answer).elements()) {
        read_entry(entry, "", time, poll, output);
      }
    }
  }
  poll.finish(/*was_cut_short=*/false);
}

}  // namespace fleetpulse::formats
