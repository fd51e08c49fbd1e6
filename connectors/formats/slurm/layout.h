#pragma once

// The columns of a table that sacct, squeue or sinfo printed.

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "connectors/formats/decoder.h"

namespace fleetpulse::formats {

// clang-format off
enum class SlurmColumn : std::uint8_t {
  kJobId, kJobIdRaw, kCluster, kJobName, kUser, kAccount, kQos, kPartition, kState, kReason,
  kSubmit, kEligible, kStart, kEnd, kElapsed, kElapsedRaw, kTimelimit, kTimelimitRaw, kNodeList,
  kAllocTres, kReqTres, kExitCode, kFailedNode, kGres, kTimestamp, kSuspended,
  kGpuIndices,  // No command prints this column. It is made from the JSON of a running job.
  // These columns are not read. They are listed because their text may hold the delimiter.
  kWorkDir, kSubmitLine, kComment,
  kOther,
};
// clang-format on

}  // namespace fleetpulse::formats

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::formats::SlurmColumn> =
    names("JobID", "JobIDRaw", "Cluster", "JobName", "User", "Account", "QOS", "Partition", "State",
          "Reason", "Submit", "Eligible", "Start", "End", "Elapsed", "ElapsedRaw", "Timelimit",
          "TimelimitRaw", "NodeList", "AllocTRES", "ReqTRES", "ExitCode", "FailedNode", "Gres",
          "TimeStamp", "Suspended", "GpuIndices", "WorkDir", "SubmitLine", "Comment", "");

namespace fleetpulse::formats {

/// A row's cells, as views. A column that the table lacks has none.
using SlurmRow = EnumMap<SlurmColumn, std::optional<std::string_view>>;

/// How many delimiters the free text of one row may hold.
inline constexpr std::size_t kMaxExtraDelimiters = 255;

class SlurmLayout {
 public:
  /// Nothing unless `line` is the header of one of the three commands.
  static std::optional<SlurmLayout> from_header(std::string_view line);
  /// For lines without a header. `headings` are spelled as in the command's own option.
  static std::optional<SlurmLayout> from_setting(std::span<const std::string> headings);

  /// `kSacct`, `kSqueue` or `kSinfo`.
  Format command() const { return command_; }
  std::string_view delimiter() const { return delimiter_; }
  bool has(SlurmColumn column) const;

  /// Whether only Slurm would print these headings, whatever the delimiter.
  bool is_unmistakable() const;

  /// Whether a cell may hold line breaks: `sbatch --wrap` puts a whole script in SubmitLine.
  bool may_span_lines() const;
  /// Whether `line` has a row's cells up to the first that may span lines.
  bool may_begin_row(std::string_view line) const;
  std::size_t width() const { return columns_.size(); }
  std::size_t count_delimiters(std::string_view text) const;

  /// Why no row of this table can be used, and the command to run instead. Nothing if rows can.
  std::optional<Rejection> refusal() const;

  /// Slurm escapes nothing, so a cell of free text may hold the delimiter. The syntax of the other
  /// cells then shows where that cell ends. If more than one split fits, the row is rejected.
  std::variant<SlurmRow, Rejection> split(std::string_view line) const;

 private:
  using Shifts = std::bitset<kMaxExtraDelimiters + 1>;

  static std::optional<SlurmLayout> from_headings(std::span<const std::string_view> headings);
  std::variant<SlurmRow, Rejection> align(std::span<const std::string_view> pieces) const;
  /// For each column, how many extra delimiters may precede it so that the rest of the row fits.
  std::vector<Shifts> possible_shifts(std::span<const std::string_view> pieces) const;
  bool is_free_text(SlurmColumn column) const;
  std::vector<std::string_view> cut(std::string_view line) const;

  Format command_ = Format::kSacct;
  std::string delimiter_ = "|";
  std::vector<SlurmColumn> columns_;
  bool has_header_ = false;
  bool may_be_quoted_ = false;  ///< Slurm quotes nothing, but a spreadsheet that saved it may.
};

}  // namespace fleetpulse::formats
