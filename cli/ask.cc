#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>

#include "answers/cost/questions.h"
#include "answers/cost/statement_forms.h"
#include "answers/goodput/report_csv.h"
#include "answers/parameters.h"
#include "cli/closing.h"
#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/report_file.h"
#include "cli/sources.h"

namespace fleetpulse::cli {
namespace {

namespace fs = std::filesystem;
using answers::Question;

constexpr std::string_view kStdout = "-";

/// An Ask that may send the start of a long answer ahead. See `answers::Asking::send_part`.
using AskInParts =
    std::function<std::string(std::string_view, const http::Fields&, const json::PartSender&)>;

AskInParts ask_daemon(const std::string& url, const Config& config) {
  return [&](std::string_view path, http::Fields fields, const json::PartSender& send_part) {
    std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
    // A time zone that was set on this side decides what dates mean. Otherwise the daemon's does.
    const auto [from, to] = answers::bounds(http::Parameters(fields), config.site.time_zone);
    if (from && config.sets_time_zone) {
      fields["from"] = format_time(*from);
    }
    if (to && config.sets_time_zone) {
      fields["to"] = format_time(*to);
    }
    return RemoteDaemon(url).ask({.target = http::with_query(path, fields)}, send_part);
  };
}

/// An empty path stands for `command` itself, which then has no route.
AskInParts ask_snapshot(const Question& command, std::shared_ptr<const state::Snapshot> snapshot) {
  return [&, snapshot = std::move(snapshot)](std::string_view path, const auto& fields,
                                             const json::PartSender& send_part) {
    const Question& question = path.empty() ? command : answers::question_at(path);
    return question.answer.as_json({*snapshot, http::Parameters(fields), send_part});
  };
}

std::system_error cannot_write(const fs::path& file) {
  return {errno, std::generic_category(), "cannot write " + file.string()};
}

void check_html_file(const Arguments& arguments) {
  if (arguments.html_file == kStdout) {
    if (arguments.json || arguments.csv || arguments.focus) {
      throw UsageError(arguments.focus ? "--html - takes stdout, so it excludes --focus"
                                       : "--html - takes stdout, so it excludes --json and --csv");
    }
    return;
  }
  const fs::path file = fs::absolute(arguments.html_file);
  // In `report --html monday.jsonl tuesday.jsonl`, the first input would be overwritten.
  if (fs::is_regular_file(file) && fs::file_size(file) > 0 && file.extension() != ".html" &&
      file.extension() != ".htm") {
    throw UsageError(
        fmt::format("--html names the file to write, and will not replace {}, "
                    "whose name does not end in .html",
                    arguments.html_file));
  }
  if (access((fs::exists(file) ? file : file.parent_path()).c_str(), W_OK) != 0) {
    throw cannot_write(arguments.html_file);
  }
}

/// Applies --time-zone to the question's dates and days, as well as to the input.
Config in_zone_of(const Arguments& arguments, Config config) {
  if (http::Parameters(arguments.source).text("time_zone")) {
    config.site.time_zone = decode_options(arguments, config).time_zone;
    config.sets_time_zone = true;
  }
  return config;
}

/// Finds mistakes of usage before any long read begins.
void check_usage(const Question& question, const Arguments& arguments, const Config& config) {
  const std::array is_given{!arguments.files.empty() || names_collectors(arguments),
                            !arguments.data_dir.empty(), !arguments.url.empty()};
  const auto sources = std::ranges::count(is_given, true);
  if (sources > 1 || (sources == 0 && question.needs_events)) {
    throw UsageError(fmt::format(
        "{} needs one of FILE... (or --slurm, --kubernetes, --prometheus), --data-dir and --url",
        question.command));
  }
  if (question.path.empty() && !arguments.url.empty()) {
    throw UsageError(fmt::format(
        "{} is too much work for a daemon; give its --data-dir, which can be read while it runs",
        question.command));
  }
  answers::bounds(http::Parameters(arguments.parameters), config.site.time_zone);
  answers::month_of(http::Parameters(arguments.parameters), config.site.time_zone);
  if (!arguments.table.empty()) {
    answers::table_csv("{}", question.answer.shape, arguments.table);
  }
  if (!arguments.html_file.empty()) {
    check_html_file(arguments);
  }
}

void write_html(const std::string& path, const std::string& html) {
  if (path == kStdout) {
    print(html);
    return;
  }
  std::ofstream file(path, std::ios::binary);
  if (!(file << html).flush()) {
    throw cannot_write(path);
  }
  complain(fmt::format("Wrote {}.", path));
}

void print_answer(const Question& question, const Arguments& arguments, const AskInParts& ask) {
  http::Fields fields = arguments.parameters;
  http::Fields defaults = question.defaults_of_command;
  if (!arguments.json && !arguments.csv) {
    defaults.insert(question.defaults_for_people.begin(), question.defaults_for_people.end());
  }
  for (const auto& [name, value] : defaults) {
    if (std::string& given = fields[name]; given.empty()) {
      given = value;
    }
  }
  const bool is_report_csv =
      arguments.csv && question.command == "report" && arguments.table.empty();
  answers::ReportCsvWriter report_csv;
  json::PartSender print_part;
  if (arguments.html_file.empty() && (arguments.json || is_report_csv)) {
    print_part = [&](const std::string& part) {
      print(arguments.json ? part : report_csv.add(part));
    };
  }
  const std::string json = ask(question.path, fields, print_part);
  const Ask ask_whole = [&](std::string_view path, const http::Fields& given) {
    return ask(path, given, {});
  };
  if (!arguments.html_file.empty()) {
    write_html(arguments.html_file, question.command == "statement"
                                        ? answers::statement_page(json)
                                        : report_file(json, arguments.parameters, ask_whole));
  }
  if (arguments.json) {
    print(json);
  } else if (arguments.focus) {
    print(answers::statement_focus(json, arguments.issuer));
  } else if (is_report_csv) {
    print(report_csv.finish(json));
  } else if (arguments.csv && question.command == "statement" && arguments.table.empty()) {
    print(answers::statement_csv(json, question.answer.shape));
  } else if (arguments.csv) {
    print(answers::table_csv(json, question.answer.shape,
                             arguments.table.empty() ? question.csv_table : arguments.table));
  } else if (arguments.html_file.empty()) {
    print(question.tables(json));
  }
}

}  // namespace

bool lacks_input(const Question& question, const Arguments& arguments, const Config& config) {
  if (!arguments.files.empty() || names_collectors(arguments)) {
    return false;
  }
  // A plan can do without events, if it is given what they would tell.
  const http::Parameters given(arguments.parameters);
  if (question.command == "plan power") {
    return std::ranges::all_of(config.site.clusters,
                               [](const auto& cluster) { return cluster.second.boards.empty(); });
  }
  if (question.command == "plan checkpoint") {
    return !given.text("mtbf_s") && !given.text("mtbi_gpu_hours") &&
           !given.text("failures_per_1000_node_days");
  }
  return question.command != "plan spares" || !given.text("gpus");
}

ExitStatus ask(const Question& question, const Arguments& arguments, const Config& configured) {
  const Config config = in_zone_of(arguments, configured);
  check_usage(question, arguments, config);
  if (arguments.close) {
    // Closing cannot be undone, so a mistake in how to print the result must stop it.
    answers::grouping_of(http::Parameters(arguments.parameters));
    close_month(arguments, config);
  }
  Tally tally;
  if (!arguments.url.empty()) {
    print_answer(question, arguments, ask_daemon(arguments.url, config));
  } else if (!arguments.data_dir.empty()) {
    LocalStore local(config, state::Store::Access::kReadOnly);
    print_answer(question, arguments, ask_snapshot(question, local.pipeline.publish()));
  } else {
    // A training log that names no job is taken to be of the job that is asked about.
    Arguments reading = arguments;
    reading.source["job"] = http::Parameters(arguments.parameters).text("job").value_or("");
    const std::shared_ptr snapshot = snapshot_of_files(reading, config, tally);
    if (question.command != "report") {  // A report has this warning among its notes.
      warn_of_disputes(*snapshot);
    }
    print_answer(question, arguments, ask_snapshot(question, snapshot));
  }
  return tally.status();
}

}  // namespace fleetpulse::cli
