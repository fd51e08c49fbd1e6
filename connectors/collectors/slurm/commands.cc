// Slurm through sacct, squeue, sinfo, scontrol and sdiag.

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/collectors/command.h"
#include "connectors/collectors/slurm/source.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "connectors/formats/slurm/values.h"
#include "events/gpu_indices.h"

namespace fleetpulse::collectors {
namespace {

/// For more jobs than this, one question about all jobs costs slurmctld less than one about each.
constexpr std::size_t kMaxJobsAskedSingly = 8;

constexpr const char* kNodeColumns = "NodeList:|,StateComplete:|,Gres:|,TimeStamp:|,Reason:|";
constexpr const char* kQueueColumns =
    "JobID:|,UserName:|,Account:|,QOS:|,Partition:|,State:|,Reason:|,SubmitTime:|,EligibleTime:|,"
    "StartTime:|,TimeLimit:|,NodeList:|,tres-alloc:|,Name:|";
constexpr const char* kAccountingColumns =
    "JobIDRaw,Cluster,User,Account,QOS,Partition,State,ExitCode,Submit,Eligible,Start,End,"
    "TimelimitRaw,NodeList,AllocTRES,ReqTRES";

Environment slurm_environment(const Settings& settings) {
  Environment environment = inherited_environment();
  // These would filter or reshape the tables.
  std::erase_if(environment, [](const auto& variable) {
    const std::string_view name = variable.first;
    return name == "SLURM_CLUSTERS" || formats::is_one_of(name.substr(0, name.find('_')),
                                                          {"SACCT", "SQUEUE", "SINFO", "SCONTROL"});
  });
  // Neither Unix times nor UTC have an hour that comes twice.
  environment["SLURM_TIME_FORMAT"] = "%s";
  environment["TZ"] = "UTC";
  if (!settings.slurm_conf.empty()) {
    environment["SLURM_CONF"] = settings.slurm_conf.string();
  }
  return environment;
}

std::string sacct_time(Time time) {
  std::string text = format_time(std::chrono::floor<std::chrono::seconds>(time));
  text.pop_back();  // The Z.
  return text;
}

/// The rest of the first line that begins with `key` and then `separator`.
std::string_view value_in(std::string_view text, std::string_view key, std::string_view separator) {
  while (!text.empty()) {
    std::string_view line = trim(take_until(text, '\n'));
    if (take_prefix(line, key) && (line = trim(line), take_prefix(line, separator))) {
      return trim(line);
    }
  }
  return {};
}

/// Rewrites a table that has `mark` after each cell, with `|` for the mark and a space for each
/// line break within a cell. Nothing unless every row is as wide as the header.
std::optional<std::string> one_row_a_line(std::string_view text, std::string_view mark) {
  const std::size_t header_bytes = text.find('\n');
  std::size_t width = 0;
  for (std::size_t at = text.find(mark); at < header_bytes;
       at = text.find(mark, at + mark.size())) {
    ++width;
  }
  std::string rows;
  while (!text.empty()) {
    for (std::size_t column = 0; column < width; ++column) {
      const std::size_t end = text.find(mark);
      if (end == std::string_view::npos) {
        return std::nullopt;
      }
      std::ranges::replace_copy_if(text.substr(0, end), std::back_inserter(rows), is_line_break,
                                   ' ');
      rows += '|';
      text.remove_prefix(end + mark.size());
    }
    if (!take_prefix(text, "\n")) {
      return std::nullopt;
    }
    rows += '\n';
  }
  return rows;
}

/// What `scontrol show job --details` says of one job.
struct HeldGpus {
  std::optional<std::int64_t> start_s;
  GpuIndices indices;
};

void read_held_gpus(std::string_view text, std::map<std::string, HeldGpus>& jobs) {
  HeldGpus* job = nullptr;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (take_prefix(line, "JobId=")) {
      job = &jobs[std::string{take_until(line, ' ')}];
    } else if (job != nullptr && take_prefix(line, "   StartTime=")) {
      job->start_s = parse_plain<std::int64_t>(take_until(line, ' '));
    } else if (job != nullptr && take_prefix(line, "     Nodes=")) {
      const std::string_view nodes = take_until(line, ' ');
      const GpuMask mask =
          formats::take_through(line, " GRES=") ? formats::parse_gres_detail(line) : 0;
      for (const std::string& node : formats::expand_hostlist(mask == 0 ? "" : nodes).names) {
        job->indices.try_emplace(node, mask);
      }
    }
  }
}

class SlurmCommands : public SlurmSource {
 public:
  explicit SlurmCommands(const Context& context)
      : environment_{slurm_environment(context.settings)},
        timeout_{context.settings.timeout},
        stop_{context.stop} {}

  SlurmCluster cluster() override {
    const std::string config = run({"scontrol", "show", "config"});
    SlurmCluster found{std::string{value_in(config, "ClusterName", "=")}};
    if (found.name.empty()) {
      throw std::runtime_error("`scontrol show config` does not name the cluster");
    }
    const bool is_privileged =
        geteuid() == 0 ||
        value_in(config, "SlurmUser", "=").ends_with(fmt::format("({})", geteuid()));
    if (!formats::mentions(value_in(config, "AccountingStorageTRES", "="), "gres/gpu")) {
      found.warning = "Slurm does not count GPUs; add gres/gpu to its AccountingStorageTRES";
    } else if (formats::mentions(value_in(config, "PrivateData", "="), "jobs") && !is_privileged &&
               !is_operator()) {
      found.warning =
          "Slurm's PrivateData hides other users' jobs; give the user that runs fleetpulse "
          "AdminLevel=Operator with sacctmgr";
    }
    return found;
  }

  std::int64_t unsent_records() override {
    return parse_plain<std::int64_t>(value_in(run({"sdiag"}), "DBD Agent queue size", ":"))
        .value_or(0);
  }

  std::string nodes() override {
    return table("NODELIST|", {"sinfo", "--all", "--local", "--Node", "--Format", kNodeColumns});
  }

  std::string queue() override {
    return table("JOBID|", {"squeue", "--all", "--local", "--Format", kQueueColumns});
  }

  std::string accounting(TimeRange window) override {
    if (columns_.empty()) {
      const bool has_failed_node = formats::mentions(run({"sacct", "--helpformat"}), "FailedNode");
      columns_ = absl::StrCat(kAccountingColumns, has_failed_node ? ",FailedNode" : "", ",JobName");
    }
    return table("JobIDRaw|",
                 {"sacct", "--allusers", "--local", "--allocations", "--duplicates", "--parsable",
                  "--delimiter=|", "--starttime", sacct_time(window.from), "--endtime",
                  sacct_time(window.to), "--format", columns_});
  }

  void decode(const SlurmTexts& texts, Time polled, const formats::DecodeOptions& options,
              formats::EventSink& sink) override {
    formats::DecodeOptions of_tables = options;
    of_tables.format = formats::Format::kSacct;
    // Nodes come first, since they size the jobs that share a GPU.
    decoder_.decode(
        absl::StrCat(format_time(polled), "\n", texts.nodes, texts.queue, texts.accounting),
        of_tables, sink);
  }

  void add_gpu_indices(std::span<JobMessage* const> starts) override {
    std::set<std::string> jobs;
    for (const JobMessage* start : starts) {
      jobs.insert(start->job);
    }
    std::map<std::string, HeldGpus> told;
    if (jobs.size() > kMaxJobsAskedSingly) {
      read_held_gpus(run({"scontrol", "--all", "--local", "--details", "show", "job"}), told);
    } else {
      for (const std::string& job : jobs) {
        read_held_gpus(details_of(job), told);
      }
    }
    for (JobMessage* start : starts) {
      const HeldGpus& gpus = told[start->job];
      // The job may have been requeued and started again since the queue was read.
      if (start->event.descriptors &&
          gpus.start_s == start->event.time.time_since_epoch() / std::chrono::seconds{1}) {
        Descriptors descriptors = *start->event.descriptors;
        descriptors.gpu_indices = format_gpu_indices(gpus.indices);
        start->event.descriptors = std::make_shared<const Descriptors>(std::move(descriptors));
      }
    }
  }

 private:
  std::string run(std::vector<std::string> words) const {
    return output_of({std::move(words), environment_, timeout_}, stop_);
  }

  /// Runs a command whose `words` ask for a `|` after each cell. Slurm escapes nothing, so it is
  /// given a mark that no user can foresee instead, and a job's name cannot pass for a row.
  std::string table(const char* first_heading, std::vector<std::string> words) const {
    std::random_device random;
    const std::string mark = fmt::format("~{:08x}{:08x}~", random(), random());
    for (std::string& word : words) {
      word = absl::StrReplaceAll(word, {{"|", mark}});
    }
    std::optional<std::string> rows = one_row_a_line(run(words), mark);
    // A list ends the jobs that it lacks, so anything but a whole table is refused.
    if (!rows || !absl::StartsWithIgnoreCase(*rows, first_heading)) {
      throw std::runtime_error(words.front() + " did not print the table that it was asked for");
    }
    return *std::move(rows);
  }

  /// Empty for a job that slurmctld has forgotten.
  std::string details_of(const std::string& job) const {
    try {
      return run({"scontrol", "--all", "--local", "--details", "show", "job", job});
    } catch (const std::runtime_error& error) {
      if (!formats::mentions(error.what(), "Invalid job id")) {
        throw;
      }
      return {};
    }
  }

  bool is_operator() const {
    try {
      const std::string user{trim(run({"id", "--user", "--name"}))};
      const std::string level = run({"sacctmgr", "--noheader", "--parsable2", "show", "user",
                                     "name=" + user, "format=AdminLevel"});
      return formats::mentions_any(level, {"Operator", "Administrator"});
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  const Environment environment_;
  const Duration timeout_;
  const std::stop_token stop_;
  std::string columns_;
  formats::Decoder decoder_;
};

}  // namespace

std::unique_ptr<SlurmSource> slurm_commands(const Context& context) {
  return std::make_unique<SlurmCommands>(context);
}

}  // namespace fleetpulse::collectors
