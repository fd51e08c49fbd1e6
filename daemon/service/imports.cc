#include "daemon/service/imports.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "answers/expiry.h"
#include "answers/input/doubled_history.h"
#include "answers/input/imports.h"
#include "answers/parameters.h"
#include "base/text.h"
#include "connectors/formats/native/encoder.h"
#include "daemon/service/decoding.h"
#include "state/history/export.h"

namespace fleetpulse::service {
namespace {

constexpr std::size_t kMaxImportNameBytes = 200;
constexpr std::int64_t kEventsPerExportPage = 20'000;

class EndSampler : public formats::EventSink {
 public:
  void accept(Event&& event, std::int64_t /*line*/) override { sample.add(event); }
  void reject(Rejection&& /*rejection*/) override {}

  answers::JobEndSample sample;
};

/// Asks of every cluster, whichever member holds it.
void ask_whole_fleet(Engine& engine, const std::function<void(const state::Snapshot&)>& ask) {
  engine.answer(http::Call{{}, http::Parameters{}},
                [&](const state::Snapshot& snapshot, const auto&) {
                  ask(snapshot);
                  return std::string{"{}"};
                });
}

std::string to_text(const state::ExportCursor& cursor) {
  return absl::WebSafeBase64Escape(
      fmt::format("{}{}{}{}{}", cursor.cluster, '\0', name_of(cursor.kind), '\0', cursor.subject));
}

state::ExportCursor cursor_of(const std::string& text) {
  std::string bytes;
  const bool is_decoded = absl::WebSafeBase64Unescape(text, &bytes);
  std::string_view rest = bytes;
  const std::string_view cluster = take_until(rest, '\0');
  const std::optional kind = from_name<state::FactKind>(take_until(rest, '\0'));
  if (!is_decoded || !kind || !state::is_name(rest)) {
    throw http::Problem(http::kBadRequest, "this is not the `next` of a page", "after");
  }
  return {std::string{cluster}, *kind, std::string{rest}};
}

http::Content object_of(const char* properties) {
  return {{http::kJson, [properties](json::Definitions& /*unused*/, json::Schema& into) {
             into = {{"type", "object"}, {"properties", json::Schema::parse(properties)}};
           }}};
}

}  // namespace

http::Operation import_check_operation() {
  return {.name = "check_import",
          .method = "POST",
          .path = kImportCheckPath,
          .summary = "Say whether events would count known jobs twice",
          .description = "Stores nothing. The status is 409 if they would.",
          .query = {kInputCluster, kInputFormat, kInputSource, kInputTimeZone},
          .body = {{"text/plain", {}}},
          .answer = object_of("{}"),
          .errors = {http::kConflict}};
}

http::Operation export_operation() {
  return {.name = "export_facts",
          .path = kExportPath,
          .summary = "Give the stored facts as native events, a page at a time",
          .query = {answers::kOnlyCluster, kExportAfter},
          .answer = object_of(R"({
            "events": {"type": "array", "items": {"type": "object"}},
            "sealed_jobs": {"type": "integer", "description": "Those given as attempts, since retention has dropped their events"},
            "expired_before": {"type": ["string", "null"], "description": "Of the time before this, `history_days` has left only totals, which are not given"},
            "next": {"type": ["string", "null"], "description": "The `after` of the next page"},
            "missing_shards": {"type": "array", "items": {"type": "integer"}}})"),
          .errors = {http::kNotFound}};
}

void check_import_name(std::string_view name) {
  if (name.size() > kMaxImportNameBytes || !is_utf8(name) || printable(name) != name) {
    throw http::Problem(
        http::kBadRequest,
        fmt::format("an import's name is printable text of up to {} bytes", kMaxImportNameBytes),
        "import");
  }
}

Event start_of_import(std::string id, std::string_view source, Time time) {
  return {.body = HistoryChange{.time = time,
                                .id = std::move(id),
                                .source = to_valid_utf8(source, kMaxImportNameBytes)}};
}

void refuse_doubled_history(Engine& engine, std::string_view body,
                            const formats::DecodeOptions& options) {
  EndSampler sampler;
  formats::Decoder().decode(body, options, sampler);
  ask_whole_fleet(engine, [&](const state::Snapshot& snapshot) {
    if (const std::optional why = answers::find_doubled_history(snapshot, sampler.sample)) {
      throw http::Problem(http::kConflict, *why);
    }
  });
}

void join_import(Engine& engine, Intake& intake, const http::Parameters& parameters,
                 std::string_view body, formats::DecodeOptions& options) {
  const std::string name = kImportName(parameters).value();
  check_import_name(name);
  if (!kForceImport(parameters)) {
    refuse_doubled_history(engine, body, options);
  }
  ask_whole_fleet(engine, [&](const state::Snapshot& snapshot) {
    options.import_id = answers::open_import_id(snapshot.store, name);
  });
  // If only this is lost, the import is still listed and can be undone, but has no source.
  std::string start;
  formats::append_json(start_of_import(options.import_id, "http", options.arrival), start);
  intake.submit({std::move(start), {.arrival = options.arrival}, [](const Outcome& /*unused*/) {}});
}

std::string export_page(const state::Snapshot& snapshot, const http::Parameters& parameters) {
  const std::optional after = kExportAfter(parameters);
  std::string page = R"({"events":[)";
  const state::ExportProgress progress =
      state::export_facts(snapshot, answers::known_cluster({snapshot, parameters}),
                          after ? cursor_of(*after) : state::ExportCursor{}, kEventsPerExportPage,
                          [&](const Event& event) {
                            page += page.back() == '[' ? "\n" : ",\n";
                            formats::append_json(event, page);
                          });
  const Time expired = answers::expired_before(snapshot, answers::kOnlyCluster(parameters));
  return page + fmt::format("],\"sealed_jobs\":{},\"expired_before\":{},\"next\":{}}}\n",
                            progress.sealed_jobs,
                            expired != kDistantPast ? '"' + format_time(expired) + '"' : "null",
                            progress.next ? '"' + to_text(*progress.next) + '"' : "null");
}

}  // namespace fleetpulse::service
