#pragma once

// One function for each command, defined in the file of its name. Results go to stdout, and all
// else to stderr. A command that cannot go on throws, and `main` picks the exit status.

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "answers/question.h"
#include "base/http/message.h"
#include "daemon/config/config.h"

namespace fleetpulse::cli {

enum class ExitStatus : std::uint8_t { kDone, kFailed, kWrongUsage, kSomeRejected };

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What the command line says. Each command is offered the options that it reads.
struct Arguments {
  std::string config_file;
  /// The file as it is now, under the options that replace its settings. Throws ConfigError.
  std::function<Config()> read_config_again;
  bool json = false;
  bool csv = false;
  std::string table;  ///< Which one `csv` prints.
  bool focus = false;
  std::string issuer = "fleetpulse";
  bool close = false;
  std::string html_file;
  std::vector<std::string> files;
  std::string url;
  /// These four, and `clock`, have already replaced the configuration's.
  std::string brokers;
  std::string data_dir;
  std::string backup_dir;
  std::string listen;
  /// The options that mean what a route's parameters do, such as `cluster` and `by`.
  http::Fields parameters;
  /// How to read `files`: the options with names of their own, then each `--set` and `--map`.
  http::Fields source;
  std::vector<std::string> settings;
  std::vector<std::string> column_map;
  bool slurm = false;
  bool kubernetes = false;
  std::vector<std::string> prometheus_urls;

  std::string import_name;
  std::int64_t revision = 0;
  bool force = false;
  bool yes = false;
  std::optional<std::string> user;  ///< Whom `erase` erases.

  std::string document;  ///< What `schema` prints.
  bool follow = false;
  bool sharded = false;
  bool rows = false;
  bool inference = false;
  std::optional<std::string> pin;
  bool unpin = false;
  bool roll_back = false;

  std::optional<std::int64_t> gpus;
  std::optional<double> days;
  std::uint64_t seed = 1;
  std::optional<double> sample_interval_s;
  std::string start;
  std::optional<double> duration_s;
};

using Command = ExitStatus(const Arguments& arguments, const Config& config);

Command run;
Command run_collectors;
Command demo;
Command ingest;
Command send;
Command decode;
Command undo;
Command erase;
Command export_events;
Command show_notices;
Command train;
Command predict;
Command backtest;
Command models;
Command simulate;
Command backup;
Command restore;
Command shard_store;
Command rebuild;
Command check_config;
Command schema;

/// Every command that is a question, such as `report`.
ExitStatus ask(const answers::Question& question, const Arguments& arguments,
               const Config& configured);

/// Whether the question has nothing to go on unless it is given a store or a daemon.
bool lacks_input(const answers::Question& question, const Arguments& arguments,
                 const Config& config);

}  // namespace fleetpulse::cli
