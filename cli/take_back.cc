// The commands `undo` and `erase`. Each asks what would change, sends the change as an event, and
// asks again until it is done.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <memory>
#include <thread>

#include "answers/cells.h"
#include "answers/input/acknowledgement.h"
#include "answers/input/imports.h"
#include "answers/parameters.h"
#include "base/http/url.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"
#include "connectors/formats/native/encoder.h"
#include "daemon/notices/shared_log.h"
#include "daemon/routing/advice_log.h"
#include "daemon/service/process.h"
#include "events/erased_users.h"
#include "state/history/withdrawals.h"
#include "state/models/model_resets.h"

namespace fleetpulse::cli {
namespace {

using answers::Json;

/// The store or the daemon whose history is to change.
class History {
 public:
  History(std::string_view command, const Arguments& arguments, const Config& config)
      : config_(config) {
    if (arguments.url.empty() == arguments.data_dir.empty()) {
      throw UsageError(fmt::format("{} needs one of --data-dir and --url", command));
    }
    if (!arguments.url.empty()) {
      daemon_.emplace(arguments.url, kHour);
      return;
    }
    using enum state::Store::Access;
    local_.emplace(config, arguments.yes ? kReadWrite : kReadOnly);
    if (!local_->pipeline.committed_positions().empty()) {
      complain(
          "Warning: this store is fed from Kafka, but a change made here reaches no other "
          "replica, nor a store that is filled again. Give a daemon's --url for that.");
    }
  }

  Json preview(std::string_view path, http::Fields fields) {
    std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
    Json found =
        Json::parse(daemon_ ? daemon_->ask({.target = http::with_query(path, fields)})
                            : answers::question_at(path).answer.as_json(
                                  {*local_->pipeline.publish(), http::Parameters(fields)}));
    if (found.contains("missing_shards")) {
      throw std::runtime_error("some shards are out of reach; try again when all are served");
    }
    return found;
  }

  /// Returns once the preview at `path` says that the change is done.
  void change(const std::vector<Event>& events, std::string_view path, const http::Fields& fields) {
    std::string body;
    for (const Event& event : events) {
      formats::append_json(event, body);
      body += '\n';
    }
    if (local_) {
      change_store(body);
      return;
    }
    const answers::Acknowledgement receipt =
        answers::parse_acknowledgement(daemon_->ask({.method = "POST",
                                                     .target = "/v1/events",
                                                     .headers = {{"Content-Type", http::kJson}},
                                                     .body = body}));
    if (!receipt.errors.empty()) {
      refuse(receipt.errors.front());
    }
    const auto deadline = std::chrono::steady_clock::now() + kHour;
    for (Duration wait{100}; !is_done(path, fields); wait = std::min(2 * wait, kMinute / 6)) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("the change was sent, but the daemon has not carried it out yet");
      }
      std::this_thread::sleep_for(wait);
    }
  }

 private:
  static void refuse(const Rejection& rejection) {
    throw std::runtime_error("the change was refused: " + rejection.cause);
  }

  bool is_done(std::string_view path, const http::Fields& fields) {
    try {
      return preview(path, fields).at("is_done");
    } catch (const http::Problem& problem) {
      if (problem.status() != http::kNotFound) {
        throw;
      }
      return true;  // Nothing is left of the cluster.
    }
  }

  void change_store(const std::string& body) {
    local_->ingester.ingest(body, {.arrival = service::wall_clock()}, {.source = "command"},
                            refuse);
    local_->pipeline.commit();
    const state::View& store = local_->store.view();
    if (state::has_outdated_models(config_.data_dir, store)) {
      state::discard_models(config_.data_dir, store);
    }
    if (const ErasedUsers users = state::erased_users(store); !users.empty()) {
      notices::SharedLog(config_).mask(users);
      routing::AdviceLog(config_.data_dir).mask(users);
    }
    if (local_->pipeline.purge_erased_names()) {
      local_->pipeline.commit();
    }
  }

  const Config& config_;
  std::optional<LocalStore> local_;
  std::optional<RemoteDaemon> daemon_;
};

/// "12 events of 3 jobs and 1 node in cluster 'a'".
std::string events_in(const Json& preview) {
  std::vector<std::string> subjects;
  for (const std::string noun : {"job", "node", "board"}) {
    if (const std::int64_t count = preview.at(noun + 's'); count > 0) {
      subjects.push_back(answers::count_of(count, noun));
    }
  }
  std::string text = answers::count_of(preview.at("events"), "event");
  if (!subjects.empty()) {
    text += fmt::format(" of {}", fmt::join(subjects, ", "));
  }
  const auto clusters = preview.at("clusters").get<std::vector<std::string>>();
  return clusters.empty() ? text : text + " in " + answers::clusters_named(clusters);
}

void print_notes_on_erasure(const Json& preview) {
  if (const auto ends = std::ssize(preview.at("ends")); ends > 0) {
    print(fmt::format("Where that time begins is the new end of {} that ended within it.\n",
                      answers::count_of(ends, "attempt")));
  }
  if (!preview.at("to").is_null()) {
    print(fmt::format("To import that time again, give --revision {}.\n",
                      preview.at("revision").get<std::int64_t>() + 1));
  }
  if (const auto named = preview.at("still_named").get<std::vector<std::string>>();
      !named.empty()) {
    const auto more = preview.at("still_named_total").get<std::int64_t>() - std::ssize(named);
    print(printable(fmt::format("The name stays in {}{}. `erase --job` and `erase --node` remove "
                                "a job or a node whole.",
                                fmt::join(named, ", "),
                                more > 0 ? fmt::format(" and {} more", more) : "")) +
          '\n');
  }
}

/// `would` and `did` begin the sentence that ends with the events.
ExitStatus report_change(const Arguments& arguments, Json preview, const std::string& would,
                         const std::string& did) {
  preview["is_done"] = arguments.yes || preview.at("is_done");
  if (arguments.json) {
    print(preview.dump() + '\n');
    return ExitStatus::kDone;
  }
  print(printable(fmt::format("{} {}.", arguments.yes ? did : would, events_in(preview))) + '\n');
  if (const double gpu_hours = preview.at("gpu_hours"); gpu_hours > 0 && !arguments.yes) {
    print(fmt::format("Those jobs now hold {} GPU-hours.\n", answers::number(gpu_hours)));
  }
  if (const std::int64_t sealed = preview.at("sealed_jobs"); sealed > 0) {
    print(fmt::format("What retention has sealed of {} stays. `erase --job` takes a job whole.\n",
                      answers::count_of(sealed, "job")));
  }
  if (preview.contains("ends")) {
    print_notes_on_erasure(preview);
  }
  if (!arguments.yes) {
    print("Nothing has changed. Run it again with --yes to go ahead.\n");
  }
  return ExitStatus::kDone;
}

ExitStatus erase_user(const Arguments& arguments, const Config& config) {
  if (*arguments.user == kErasedUser || trim(*arguments.user).empty()) {
    throw UsageError(fmt::format("--user: {} is no user's name", quote(*arguments.user)));
  }
  History history("erase", arguments, config);
  const std::string digest = digest_of_user(*arguments.user);
  const http::Fields fields{{"user_digest", digest}};
  const Json preview = history.preview(answers::kErasePreviewPath, fields);
  if (preview.at("events") == 0 && preview.at("was_user_erased") == false) {
    throw std::runtime_error(fmt::format("no stored job is of the user {}, so nothing was erased",
                                         quote(*arguments.user)));
  }
  if (arguments.yes) {
    const HistoryChange erasure{
        .time = service::wall_clock(), .action = HistoryAction::kErase, .user_digest = digest};
    history.change({Event{.body = erasure}}, answers::kErasePreviewPath, fields);
  }
  return report_change(arguments, preview,
                       "This would keep every GPU-hour, and take the name out of",
                       "Took the name out of");
}

}  // namespace

ExitStatus undo(const Arguments& arguments, const Config& config) {
  History history("undo", arguments, config);
  const Json preview = history.preview(answers::kUndoPreviewPath, arguments.parameters);
  const std::string id = preview.at("import");
  if (arguments.yes) {
    const HistoryChange undoing{
        .time = service::wall_clock(), .action = HistoryAction::kUndo, .id = id};
    history.change({Event{.body = undoing}}, answers::kUndoPreviewPath, {{"import", id}});
  }
  if (preview.at("is_done") && !arguments.json) {
    print(printable(fmt::format("Import {} was undone already.", id)) + '\n');
    return ExitStatus::kDone;
  }
  return report_change(arguments, preview, fmt::format("Undoing import {} would take back", id),
                       fmt::format("Undid import {}:", id));
}

ExitStatus erase(const Arguments& arguments, const Config& config) {
  if (arguments.user) {
    return erase_user(arguments, config);
  }
  const http::Parameters given(arguments.parameters);
  if (!given.text("cluster")) {
    throw UsageError("erase needs --cluster or --user");
  }
  http::Fields fields = arguments.parameters;
  const auto [from, to] = answers::bounds(given, config.site.time_zone);
  // As in a question, a time zone that was set on this side decides what dates mean.
  if (config.sets_time_zone) {
    fields["from"] = from ? format_time(*from) : "";
    fields["to"] = to ? format_time(*to) : "";
  }
  History history("erase", arguments, config);
  const Json preview = history.preview(answers::kErasePreviewPath, fields);
  if (preview.at("events") == 0 && preview.at("sealed_jobs") == 0) {
    throw std::runtime_error("nothing that is stored matches, so nothing was erased");
  }
  if (arguments.yes) {
    fields["from"] = preview.at("from").is_null() ? "" : preview.at("from");
    fields["to"] = preview.at("to");
    const answers::Bounds range = answers::bounds(http::Parameters(fields), "UTC");
    const HistoryChange erasure{.time = service::wall_clock(),
                                .action = HistoryAction::kErase,
                                .job = given.text("job").value_or(""),
                                .node = given.text("node").value_or(""),
                                .board = given.text("board").value_or(""),
                                .from = range.from,
                                .to = range.to,
                                .revision = preview.at("revision")};
    // The ends go first, so that no job runs on if the command is interrupted.
    std::vector<Event> events;
    for (const Json& needed : preview.at("ends")) {
      const JobEvent end{.type = JobEventType::kEnded,
                         .time = erasure.range().from - Duration{1},
                         .reason = "its end was erased",
                         .revision = needed.at("revision")};
      events.push_back({fields["cluster"], JobMessage{needed.at("job"), end}});
    }
    events.push_back({fields["cluster"], erasure, /*says_default=*/true});
    history.change(events, answers::kErasePreviewPath, fields);
  }
  return report_change(arguments, preview, "This would erase", "Erased");
}

}  // namespace fleetpulse::cli
