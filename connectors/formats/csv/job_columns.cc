#include "connectors/formats/csv/job_columns.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/power/names.h"

namespace fleetpulse::formats {
namespace {

using enum Field;

// Each list below holds folded headings, separated by spaces. Earlier headings are preferred.

struct Aliases {
  Field field;
  std::string_view headings;
};
constexpr std::array<Aliases, 14> kAliases{{
    {kJob, "jobid idjob jobnumber jid id"},
    {kState, "status jobstate jobstatus finalstate finalstatus podphase phase newstatus outcome"},
    {kSubmitted,
     "submittime submissiontime submit submittedtime submittedat submitat timesubmit "
     "submittimestamp submitts submitdate submission arrivaltime arrival creationtime createtime "
     "createdat created queuedat queuedtimestamp"},
    {kStarted,
     "starttime start startedat startedtime timestart starttimestamp startts startdate begintime "
     "begin scheduledtime launchtime"},
    {kTime,
     "endtime end ended endedat timeend endtimestamp endts enddate finishtime finishedtime "
     "finishedat finished finish completiontime completedat stoptime deletiontime"},
    {kDuration,
     "duration runtime jobduration runduration runningtime elapsed elapsedraw elapsedtime "
     "executiontime exectime walltime wallclock"},
    // If another column is the run time, `walltime` is the time that was requested.
    {kTimeLimit, "timelimit walltime requestedtime requestedwalltime reqtime"},
    {kGpus,
     "gpunum numgpu numgpus ngpus ngpu gpucount numberofgpus totalgpus allocgpus allocatedgpus "
     "gpusallocated gpusused gpusrequested requestedgpus reqgpus gpu"},
    {kUser, "username userid iduser owner uid"},
    {kTeam, "account vc project group organization tenant"},
    {kHardware, "gputype gpumodel"},
    {kModel, "modelname"},
    {kNodes, "nodelist hostlist hosts"},
    {kCluster, "clustername"},
}};
constexpr std::string_view kWaits =
    "wait waittime waitingtime queuetime queuewait queuedelay queueingdelay pendingtime queue";
constexpr std::string_view kGpusOfEachWorker =
    "gpuspernode gpupernode gpusperworker gpusperpod plangpu gpurequest";
constexpr std::string_view kWorkers =
    "instnum numinst workernum numworkers workers replicas nodenum numnodes nnodes nodecount nodes";
constexpr std::string_view kShareOfEachGpu = "gpumilli";

/// A folded heading, split from the unit of time that `Wait (h)` and `runtime_seconds` end in.
struct Heading {
  std::string name;
  std::optional<double> seconds_per_unit;
};

Heading take_apart(std::string_view heading) {
  const auto [name, bracketed] = split_unit(heading);
  const std::vector<std::string> words = words_of(heading);
  Heading parts{fold_heading(name), seconds_per(bracketed)};
  if (bracketed.empty() && words.size() > 1 && seconds_per(words.back()) &&
      parts.name.ends_with(words.back())) {
    parts.seconds_per_unit = seconds_per(words.back());
    parts.name.resize(parts.name.size() - words.back().size());
  }
  return parts;
}

class JobColumnNamer {
 public:
  JobColumnNamer(CsvHeader& header, const DecodeOptions& options)
      : header_{header}, options_{options} {
    for (CsvColumn& column : header.columns) {
      headings_.push_back(take_apart(column.heading));
      // `id` and `gpu` are fields of other events. In a job table they mean `job` and `gpus`.
      if (!column.is_mapped && (column.field == kId || column.field == kGpu)) {
        column.field.reset();
      }
    }
  }

  void run() {
    for (const auto& [field, headings] : kAliases) {
      if (const auto index = header_.find(field) ? std::nullopt : first_free(headings)) {
        name(*index, field);
      }
    }
    const bool has_wait = std::ranges::any_of(header_.columns, &CsvColumn::is_wait);
    if (const auto wait = has_wait ? std::nullopt : first_free(kWaits)) {
      name(*wait, kDuration);
      header_.columns[*wait].is_wait = true;
    }
    multiply_gpus();
    for (std::size_t index = 0; index < headings_.size(); ++index) {
      take_unit_and_date(index);
    }
  }

 private:
  std::optional<std::size_t> first_free(std::string_view wanted) const {
    while (!wanted.empty()) {
      const std::string_view alias = take_until(wanted, ' ');
      for (std::size_t index = 0; index < headings_.size(); ++index) {
        const CsvColumn& column = header_.columns[index];
        const bool counts_nodes = alias == "nodes" && !column.is_mapped && !column.is_set_aside;
        if ((column.is_free() || counts_nodes) && headings_[index].name == alias) {
          return index;
        }
      }
    }
    return std::nullopt;
  }

  void name(std::size_t index, Field field) {
    CsvColumn& column = header_.columns[index];
    if (!assign(column, field, options_.time_zone) && !headings_[index].seconds_per_unit) {
      header_.leave_unread(column);
    } else {
      header_.unread_headings.erase(column.heading);
    }
  }

  /// A table may give GPUs per worker, or GPUs and the share of each that the job had.
  void multiply_gpus() {
    std::string_view multipliers = kShareOfEachGpu;
    if (const auto each = header_.find(kGpus) ? std::nullopt : first_free(kGpusOfEachWorker)) {
      name(*each, kGpus);
      multipliers = kWorkers;
    }
    const auto gpus = header_.find(kGpus);
    if (gpus && !header_.columns[*gpus].is_mapped) {
      const auto count = first_free(multipliers);
      const bool is_per_node = headings_[*gpus].name.ends_with("pernode");
      header_.columns[*gpus].multiplier_column =
          count || !is_per_node ? count : header_.find(kNodes);
    }
  }

  void take_unit_and_date(std::size_t index) {
    CsvColumn& column = header_.columns[index];
    if (!column.field || (!is_time_field(*column.field) && !is_in_seconds(*column.field))) {
      return;
    }
    const auto& [folded, seconds_per_unit] = headings_[index];
    column.factor = seconds_per_unit ? seconds_per_unit : column.factor;
    if (column.holds_time() && !column.date_column && folded.ends_with("time")) {
      if (const auto date = first_free(folded.substr(0, folded.rfind("time")) + "date")) {
        header_.pair_with_date(index, *date);
      }
    }
  }

  CsvHeader& header_;
  const DecodeOptions& options_;
  std::vector<Heading> headings_;
};

}  // namespace

void name_job_columns(CsvHeader& header, const DecodeOptions& options) {
  JobColumnNamer{header, options}.run();
}

bool is_job_table(const CsvHeader& header) {
  const auto has = [&](Field field) { return header.has(field); };
  if (std::ranges::any_of(std::array{kBoard, kWatts, kStep, kXid, kSeverity, kPromptTokens}, has)) {
    return false;
  }
  const bool has_beginning = has(kStarted) || has(kSubmitted);
  const bool has_span =
      has(kTime) ? has_beginning || has(kDuration) : has_beginning && has(kDuration);
  return has_span ? has(kJob) || has(kGpus)
                  : has(kJob) && has(kState) && has(kTime) && !has(kGpuUtil);
}

double gpus_per_unit(std::string_view heading) {
  const std::string folded = fold_heading(heading);
  // Alibaba's traces count in thousandths and in percent.
  return folded == "gpumilli" ? 1e-3 : (folded == "plangpu" ? 1e-2 : 1);
}

bool holds_job_value(const CsvColumn& column, std::string_view cell) {
  const bool is_amount = is_digit(cell[0]) || cell[0] == '.';
  switch (*column.field) {
    case kTime:
    case kStarted:
    case kSubmitted:
      return cell != "-" && cell != "-1" && fold_heading(cell) != "unknown";
    case kDuration:
      // A column `queue` may hold the queue's name.
      return column.is_wait && !column.is_mapped ? is_amount : cell[0] != '-';
    case kTimeLimit:
      // A bare number under `TimeLimit` could be Slurm's minutes or seconds, and is left out.
      return is_amount && cell.find_first_not_of("0.,:") != std::string_view::npos &&
             (column.factor || column.is_mapped || fold_heading(column.heading) != "timelimit" ||
              cell.find_first_not_of("0123456789.,") != std::string_view::npos);
    case kPriority:
      return is_amount || column.is_mapped;
    case kNodes:
      return !std::ranges::all_of(cell, is_digit) || column.is_mapped;
    default:
      return true;
  }
}

}  // namespace fleetpulse::formats
