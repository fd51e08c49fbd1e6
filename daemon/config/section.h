#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/enum_names.h"
#include "base/environment.h"
#include "base/time.h"

namespace fleetpulse::config {

/// Throws ConfigError with `complaint` and the system's reason, unless `file` can be read.
std::ifstream open_or_fail(const std::filesystem::path& file, const std::string& complaint);

/// The values that a setting may take, ends included.
struct Bounds {
  double least = 0;
  double greatest = 0;
};

/// One table of a TOML file. Asking for a key makes it known, and a key that nobody asked for is an
/// error, so the code that reads a section is also its schema.
///
/// An absent key reads as nullopt or empty. Each `key` argument must outlive the section.
/// Every mistake throws ConfigError with the file and line, or the variable.
///
/// The variable FLEETPULSE_TABLE_KEY overrides `key` in `[table]`. No variable applies to a
/// `[[table]]`, or to a `[table.NAME]` that the file lacks.
class Section {
 public:
  using Reader = std::function<void(Section&)>;

  /// Hands the file's top level to `read`, and returns the names of the variables that were used.
  /// An empty path reads as an empty file.
  static std::set<std::string> read_file(const std::filesystem::path& file,
                                         const Environment& environment, const Reader& read);

  /// Hands `read` the pairs of `--set KEY=VALUE` as one table, and returns the keys that it asked
  /// for. Other keys are left for the caller to judge.
  static std::set<std::string> read_options(
      std::span<const std::pair<std::string, std::string>> options, const Reader& read);

  /// The last part of the table's dotted name.
  const std::string& name() const { return name_; }

  std::optional<std::string> text(std::string_view key);
  /// Text that may come only from the key's variable, never from the file; empty if unset.
  std::string secret(std::string_view key);
  /// A list of strings, or a single one. A variable has commas between them.
  std::vector<std::string> texts(std::string_view key);
  std::optional<bool> flag(std::string_view key);
  std::optional<double> number(std::string_view key, Bounds bounds);
  std::optional<std::int64_t> whole_number(std::string_view key, Bounds bounds);
  /// Sets `into` if the key is present. A duration is written in seconds.
  void update(std::string_view key, Bounds bounds, double& into);
  void update(std::string_view key, Bounds seconds, Duration& into);
  /// A date or a time. One without an offset is in the zone given to `read_times_in`, which holds
  /// for the whole file.
  std::optional<Time> time(std::string_view key);
  void read_times_in(const std::string& time_zone);
  /// A relative path starts at the file's folder, or for a variable at the working directory.
  std::optional<std::filesystem::path> path(std::string_view key);
  /// A table's values as text, by dotted name. No error shows them, since they may be secret.
  std::map<std::string, std::string> secret_values(std::string_view key);
  /// A table's values as paths, by dotted name.
  std::map<std::string, std::filesystem::path> paths(std::string_view key);
  /// Every value of this table as text, by dotted name, for a reader that knows the keys itself.
  /// A list is its elements with commas between them.
  std::vector<std::pair<std::string, std::string>> all_values();

  template <class Enum>
  std::optional<Enum> choice(std::string_view key) {
    const auto name = choice(key, kNames<Enum>);
    return name ? from_name<Enum>(*name) : std::nullopt;
  }

  /// Hands `read` the table `[key]`.
  void table(std::string_view key, const Reader& read);
  /// Hands `read` each table `[key.NAME]`.
  void named_tables(std::string_view key, const Reader& read);
  /// Hands `read` each table `[[key]]`.
  void listed_tables(std::string_view key, const Reader& read);

  /// Fails on a key that was not asked for. This happens anyway once a Reader returns.
  void reject_unknown_keys() const;

  /// The message is the key's full name and then `complaint`. An empty key means the table itself.
  [[noreturn]] void fail(std::string_view key, const std::string& complaint) const;

 private:
  struct Document;  ///< What all sections of a file share.
  struct Source;    ///< Keeps toml++ out of this header.

  Section(const Source& source, std::string name, std::string dotted_name);
  std::optional<std::string> choice(std::string_view key, std::span<const std::string_view> names);
  std::string dotted(std::string_view key) const;
  /// The value of the variable for `key`; null if it is not set.
  const std::string* variable_value(std::string_view key) const;
  /// The variables below `[key]`, by the rest of their names in lower case with dots.
  std::map<std::string, std::string> variables_below(std::string_view key) const;
  std::map<std::string, std::string> written_values(std::string_view key);
  void flatten(const std::string& prefix, bool join_lists,
               std::map<std::string, std::string>& values);

  const Source& source_;
  std::string name_;
  std::string dotted_name_;
};

}  // namespace fleetpulse::config
