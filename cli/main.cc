#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>

#include "answers/input/imports.h"
#include "answers/notices/listing.h"
#include "answers/parameters.h"
#include "base/http/parameters.h"
#include "base/log.h"
#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "daemon/service/backups.h"
#include "daemon/service/decoding.h"
#include "daemon/service/process.h"
#include "state/store/store.h"

namespace fleetpulse::cli {
namespace {

std::string flag_for(std::string parameter) {
  std::ranges::replace(parameter, '_', '-');
  return "--" + parameter;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "fleetpulse " + std::string(service::version()));
    app_.require_subcommand(0, 1);
    app_.footer(
        "Exit status: 0 done, 1 failed, 2 wrong usage or configuration, 3 done but some "
        "input was rejected.");
    declare_daemons();
    declare_imports();
    for (const answers::Subject& subject : answers::subjects()) {
      for (const answers::Question& question : subject.questions) {
        if (!question.command.empty()) {
          declare(question);
        }
      }
    }
    declare_history();
    declare_notices();
    declare_predictions();
    declare_upkeep();
  }

  ExitStatus execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return ExitStatus::kDone;
    } catch (const CLI::ParseError& error) {
      throw UsageError(explain(error));
    }
    const CLI::App& chosen = innermost_command();
    if (!commands_.contains(&chosen)) {
      std::cerr << chosen.help();
      return ExitStatus::kWrongUsage;
    }
    const bool serves = chosen.get_name() == "run" || chosen.get_name() == "collect";
    start_logging(serves ? LogLevel::kInfo : LogLevel::kWarning);
    arguments_.read_config_again = [this] { return configuration(); };
    const ExitStatus status = commands_.at(&chosen)(arguments_, configuration());
    flush_results();
    return status;
  }

 private:
  /// Begins a command, to which the calls below add options. `plan power` is one within `plan`.
  void command(std::string_view name, std::function<Command> function, std::string_view summary) {
    CLI::App* parent = &app_;
    if (constexpr std::string_view kPlan = "plan "; name.starts_with(kPlan)) {
      plan_ = plan_ != nullptr ? plan_ : app_.add_subcommand("plan", "Work out what to do");
      parent = plan_;
      name.remove_prefix(kPlan.size());
    }
    current_ = parent->add_subcommand(std::string(name), std::string(summary));
    commands_[current_] = std::move(function);
    option("--config", "FILE", arguments_.config_file, "The configuration, in TOML");
  }

  template <class Value>
  CLI::Option* option(const std::string& name, const std::string& placeholder, Value& value,
                      const std::string& help) {
    return current_->add_option(name, value, help)->type_name(placeholder);
  }

  void parameter(const http::Parameter& parameter, http::Fields& into) {
    const std::string name(parameter.name);
    if (parameter.is_flag) {
      current_->add_flag_callback(
          flag_for(name), [&value = into[name]] { value = "true"; }, std::string(parameter.help));
    } else {
      option(flag_for(name), std::string(parameter.placeholder), into[name], parameter.full_help());
    }
  }

  void json() { current_->add_flag("--json", arguments_.json, "Print JSON"); }
  /// Follows `json`.
  void csv() {
    CLI::Option* flag = current_->add_flag("--csv", arguments_.csv, "Print one table as CSV");
    option("--table", "NAME", arguments_.table,
           "Which one: a list in the JSON, or `summary`. A wrong name lists them")
        ->needs(flag->excludes("--json"));
  }
  void data_dir() { option("--data-dir", "DIR", arguments_.data_dir, "The store's folder"); }
  void url() { option("--url", "URL", arguments_.url, "A daemon, such as http://127.0.0.1:9840"); }
  void brokers() { option("--brokers", "HOST:PORT,...", arguments_.brokers, "Kafka's brokers"); }
  void listen() {
    option("--listen", "HOST:PORT", arguments_.listen,
           "Where to serve HTTP (default 127.0.0.1:9840; port 0 picks one)");
  }

  CLI::Option* event_files() {
    parameter(service::kInputFormat, arguments_.source);
    parameter(service::kInputSource, arguments_.source);
    parameter(service::kInputTimeZone, arguments_.source);
    option("--map", "FIELD=COLUMN", arguments_.column_map, "The CSV column that holds a field")
        ->allow_extra_args(false);
    option("--set", "KEY=VALUE", arguments_.settings, "Any other setting of a source")
        ->allow_extra_args(false);
    return option("FILE", "", arguments_.files, "Files of events; - is stdin");
  }

  void collector_flags() {
    current_->add_flag("--slurm", arguments_.slurm, "Collect from Slurm, through its commands");
    current_->add_flag("--kubernetes", arguments_.kubernetes,
                       "Collect from this pod's cluster, or the kubeconfig's");
    option("--prometheus", "URL", arguments_.prometheus_urls,
           "Collect GPU and power metrics from it")
        ->allow_extra_args(false);
  }

  /// For commands that read no files, and so lack --cluster and --set.
  void collector_flags_and_settings() {
    collector_flags();
    parameter({"cluster", "NAME", "The cluster of what those flags collect"}, arguments_.source);
    option("--set", "KEY=VALUE", arguments_.settings,
           "A setting of those sources, as power.metric=NAME")
        ->allow_extra_args(false);
  }

  void fleet(const std::string& default_gpus, const std::string& default_days) {
    option("--gpus", "N", arguments_.gpus, "The fleet's size (default " + default_gpus + ")");
    option("--days", "N", arguments_.days, "Days to simulate (default " + default_days + ")");
    option("--seed", "N", arguments_.seed, "Picks the fleet and its luck (default 1)");
  }

  void declare_daemons() {
    command("run", run, "Run the daemon");
    brokers();
    data_dir();
    listen();
    parameter({"clock", "wall|event", "Take now from the machine (default), or the newest event"},
              arguments_.parameters);
    current_->add_flag("--sharded", arguments_.sharded,
                       "Share the clusters with other members, through Kafka");
    collector_flags_and_settings();

    command("collect", run_collectors, "Run collectors, and send to a daemon or to Kafka");
    url();
    brokers();
    option("--data-dir", "DIR", arguments_.data_dir, "The folder for the collectors' cursors");
    option("--listen", "HOST:PORT", arguments_.listen, "Serve /metrics and /healthz here");
    collector_flags_and_settings();

    command("demo", demo, "Run the daemon on a simulated fleet, with nothing to set up");
    listen();
    fleet("4096", "3");
    option("--duration", "SECONDS", arguments_.duration_s, "Stop after this long, not at Ctrl-C");
  }

  CLI::Option* input() {
    parameter(service::kInputCluster, arguments_.source);
    parameter(service::kInputJob, arguments_.source);
    parameter(service::kInputNode, arguments_.source);
    json();
    return event_files();
  }

  void import_options() {
    option("--import", "NAME", arguments_.import_name,
           "What `imports` lists as its source (default the files' names)");
    current_->add_flag("--force", arguments_.force,
                       "Import it even if it would count known jobs twice");
    option("--revision", "N", arguments_.revision,
           "For events that state none: they replace their duplicates of a lower one")
        ->check(CLI::Range(std::int64_t{0}, kMaxStep).description(""));
  }

  void declare_history() {
    const auto target = [this] {
      data_dir();
      url();
      current_->add_flag("--yes", arguments_.yes,
                         "Do it. Without this, only say what would change");
      json();
    };
    command("undo", undo, "Take an import back, as if it had never been sent");
    option("ID", "", arguments_.parameters["import"], "The import, as `imports` lists it")
        ->required();
    target();

    command("erase", erase, "Erase facts, or a user's name, for good");
    CLI::Option* user = option("--user", "NAME", arguments_.user,
                               "Erase this name everywhere, and keep the GPU-hours");
    // An unset shell variable must not widen what is erased.
    const CLI::Validator not_empty(
        [](const std::string& value) { return value.empty() ? "is empty" : ""; }, "");
    for (const http::Parameter& each :
         answers::question_at(answers::kErasePreviewPath).parameters) {
      if (const std::string name(each.name); name != "user_digest") {
        parameter(each, arguments_.parameters);
        current_->get_option(flag_for(name))->check(not_empty)->excludes(user);
      }
    }
    target();

    command("export", export_events, "Print the stored facts as native events");
    parameter(answers::kOnlyCluster, arguments_.parameters);
    data_dir();
    url();
  }

  void declare_imports() {
    command("ingest", ingest, "Load files or collected history into a store that no daemon holds");
    data_dir();
    import_options();
    collector_flags();
    parameter({"from", "TIME", "Collect from then on (default 30 days before --to)"},
              arguments_.parameters);
    parameter({"to", "TIME", "Collect until then (default now)"}, arguments_.parameters);
    input();

    command("send", send, "Publish files to Kafka or to a running daemon");
    brokers();
    url();
    import_options();
    input()->required();

    command("decode", decode, "Print the native events that files, or stdin, yield");
    input();
  }

  void declare(const answers::Question& question) {
    command(question.command, std::bind_front(ask, std::cref(question)), question.summary);
    for (const http::Parameter& each : question.parameters) {
      if (const std::string name(each.name); name == question.command) {  // `job ID` takes no flag.
        option(std::string(each.placeholder), "", arguments_.parameters[name], each.full_help())
            ->required();
      } else {
        parameter(each, arguments_.parameters);
      }
    }
    data_dir();
    url();
    json();
    csv();
    if (question.command == "statement") {
      CLI::Option* focus =
          current_->add_flag("--focus", arguments_.focus, "Print CSV in the columns of FOCUS 1.2");
      option("--issuer", "NAME", arguments_.issuer,
             "Who FOCUS says is billing (default fleetpulse)")
          ->needs(focus->excludes("--json", "--csv"));
      // A month is closed for everyone, and for good.
      current_
          ->add_flag("--close", arguments_.close,
                     "Keep the month as it is now; later changes become adjustments")
          ->excludes("--team", "--user", "--hardware", "--class");
    }
    if (question.command == "report") {
      collector_flags();
    }
    if (question.command == "report" || question.command == "statement") {
      option("--html", "FILE", arguments_.html_file, "Write one self-contained page; - is stdout");
    }
    event_files();
  }

  void declare_notices() {
    command("notices", show_notices, answers::notices_operation().summary);
    for (const http::Parameter& each : answers::notices_operation().query) {
      parameter(each, arguments_.parameters);
    }
    current_->add_flag("--follow", arguments_.follow, "Go on printing them as they change");
    url();
    json();
  }

  void declare_predictions() {
    command("train", train, "Retrain the throughput model now");
    data_dir();
    json();

    command("predict", predict, "Rank hardware for jobs, given one JSON request a line");
    current_->add_flag("--inference", arguments_.inference,
                       "The requests are about serving a model");
    option("FILE", "", arguments_.files, "Files of requests (default stdin)");
    data_dir();
    url();
    json();
    csv();

    command("backtest", backtest, "Replay history, predicting each job at its submission");
    current_->add_flag("--rows", arguments_.rows, "Print each job's prediction as a JSON line");
    input()->required();
    csv();
    current_->get_option("--csv")->excludes("--rows");

    command("models", models, "List the throughput models, or choose the one that serves");
    CLI::Option* pin = option("--pin", "VERSION", arguments_.pin, "Serve this one until --unpin");
    CLI::Option* roll_back = current_->add_flag("--roll-back", arguments_.roll_back,
                                                "Pin the one before the serving one");
    current_->add_flag("--unpin", arguments_.unpin, "Let the next training take over")
        ->excludes(pin, roll_back->excludes(pin));
    data_dir();
    url();
    json();
    csv();
  }

  void declare_upkeep() {
    command("simulate", simulate, "Print a simulated fleet's events");
    fleet("8192", "1");
    option("--start", "TIME", arguments_.start, "When the fleet begins (default 2026-01-01)");
    option("--sample-interval", "SECONDS", arguments_.sample_interval_s,
           "Also sample every GPU, this often");

    command("backup", backup, "Take an incremental, verified backup of a store");
    data_dir();
    url();
    option("--to", "DIR", arguments_.backup_dir, "The folder of backups (default backup_dir)");
    parameter(service::kBackupsKept, arguments_.parameters);
    json();

    command("restore", restore, "Make a store from a backup");
    option("--from", "DIR", arguments_.backup_dir, "The folder of backups (default backup_dir)");
    parameter({"backup", "ID", "Which one (default the newest)"}, arguments_.parameters);
    data_dir();
    json();

    command("shard", shard_store, "Move a store's history into Kafka, for sharded members");
    brokers();
    data_dir();
    json();

    command("rebuild", rebuild, "Recompute a store's figures from its facts");
    data_dir();
    json();

    command("schema", schema, "Print the OpenAPI description, or the JSON Schema of events");
    option("DOCUMENT", "", arguments_.document, "api or events")
        ->required()
        ->check(CLI::IsMember({"api", "events"}).description(""));

    command("check-config", check_config, "Check a configuration file");
    option("FILE", "", arguments_.config_file, "The same as --config");
    json();
  }

  const CLI::App& innermost_command() const {
    const CLI::App* scope = &app_;
    while (!scope->get_subcommands().empty()) {
      scope = scope->get_subcommands().front();
    }
    return *scope;
  }

  /// CLI11's complaint, with the nearest command or option to one that it did not know.
  std::string explain(const CLI::ParseError& error) const {
    const CLI::App& scope = innermost_command();
    std::string help = "--help";
    for (const CLI::App* within = &scope; within != &app_; within = within->get_parent()) {
      help.insert(0, within->get_name() + ' ');
    }
    const std::vector<std::string> unknown = app_.remaining(/*recurse=*/true);
    if (unknown.empty()) {
      return std::string(error.what()) + " (see fleetpulse " + help + ")";
    }
    std::vector<std::string> names;
    for (const CLI::Option* known : scope.get_options()) {
      names.push_back(known->get_name());
    }
    for (const CLI::App* known : scope.get_subcommands({})) {
      names.push_back(known->get_name());
    }
    const std::vector<std::string_view> views(names.begin(), names.end());
    return "'" + unknown.front() + "' is not expected here (see fleetpulse " + help + ")" +
           http::suggestion(unknown.front(), views);
  }

  Config configuration() const {
    Config config = load_config(arguments_.config_file);
    const auto replace = [](auto& setting, const std::string& given) {
      if (!given.empty()) {
        setting = given;
      }
    };
    replace(config.kafka.brokers, arguments_.brokers);
    replace(config.data_dir, arguments_.data_dir);
    replace(config.backup_dir, arguments_.backup_dir);
    replace(config.listen, arguments_.listen);
    config.collect = with_flags(arguments_, std::move(config.collect));
    config.mode = arguments_.sharded ? Mode::kSharded : config.mode;
    config.clock =
        http::Parameters(arguments_.parameters).choice<ClockSource>("clock").value_or(config.clock);
    return config;
  }

  CLI::App app_{"Goodput, MTBI, stranded power and throughput predictions for GPU training fleets.",
                "fleetpulse"};
  CLI::App* current_ = nullptr;
  CLI::App* plan_ = nullptr;
  std::map<const CLI::App*, std::function<Command>> commands_;
  Arguments arguments_;
};

ExitStatus execute(int argc, char** argv) {
  const auto fail = [](ExitStatus status, const std::string& message) {
    complain("fleetpulse: " + message);
    return status;
  };
  try {
    return CommandLine().execute(argc, argv);
  } catch (const UsageError& error) {
    return fail(ExitStatus::kWrongUsage, error.what());
  } catch (const ConfigError& error) {
    return fail(ExitStatus::kWrongUsage, error.what());
  } catch (const state::StoreInUse& error) {
    return fail(
        ExitStatus::kFailed,
        std::string(error.what()) +
            ". If a daemon holds it, stop that first, or give it events with `fleetpulse send`");
  } catch (const http::Problem& problem) {
    const bool is_about_option = problem.status() == http::kBadRequest && !problem.field().empty();
    return is_about_option
               ? fail(ExitStatus::kWrongUsage, flag_for(problem.field()) + ": " + problem.what())
               : fail(ExitStatus::kFailed, problem.what());
  } catch (const std::exception& error) {
    return fail(ExitStatus::kFailed, error.what());
  }
}

}  // namespace
}  // namespace fleetpulse::cli

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  return static_cast<int>(fleetpulse::cli::execute(argc, argv));
}
