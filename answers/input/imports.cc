#include "answers/input/imports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "answers/cells.h"
#include "answers/parameters.h"
#include "state/tables/history.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using state::FactKind;
using state::key_part;
using state::kHistoryChanges;
using state::kNoCluster;
using state::Name;

struct ListedImport {
  std::string id;
  std::string source;
  std::optional<Time> time;
  std::optional<Time> undone;
  std::vector<std::string> clusters;
  std::optional<Time> from;
  std::optional<Time> to;
  EnumMap<FactKind, std::int64_t> reports;
};

struct ListedErasure {
  std::string cluster;
  HistoryChange what;
};

struct ImportList {
  std::int64_t total = 0;
  std::vector<ListedImport> imports;
  std::vector<ListedErasure> erasures;
};

void add_contribution(Name cluster, const state::Contribution& brought, ListedImport& into) {
  bool has_facts = false;
  for (const FactKind kind : all_values<FactKind>()) {
    into.reports[kind] += brought.reports[kind];
    has_facts |= kind != FactKind::kFeed && brought.reports[kind] > 0;
  }
  if (has_facts) {
    into.clusters.emplace_back(cluster);
    const Time first = std::min(brought.first, brought.extent.first_time);
    into.from = std::min(into.from.value_or(first), first);
    into.to = std::max(into.to.value_or(brought.last), brought.last);
  }
}

ImportList answer_imports(const Asking& asking) {
  const state::View& store = asking.snapshot.store;
  ImportList list;
  std::map<std::string, ListedImport> by_id;
  kHistoryChanges.scan(
      store, kHistoryChanges.under(kNoCluster), [&](std::int64_t, Name, const Event& event) {
        const auto& change = std::get<HistoryChange>(event.body);
        if (change.action == HistoryAction::kImport) {
          by_id[change.id].source = change.source;
          by_id[change.id].time = change.time;
        } else if (change.action == HistoryAction::kUndo) {
          by_id[change.id].undone = change.time;
        } else {
          list.erasures.push_back({change.user_digest.empty() ? event.cluster : "", change});
        }
      });
  for (const std::string& cluster : clusters_of(asking.snapshot, {})) {
    state::kContributions.scan(store, state::kContributions.under(cluster),
                               [&](Name sender, const state::Contribution& brought) {
                                 if (sender != state::kLive) {
                                   add_contribution(cluster, brought, by_id[std::string{sender}]);
                                 }
                               });
  }
  for (auto& [id, each] : by_id) {
    each.id = id;
    list.imports.push_back(std::move(each));
  }
  list.total = std::ssize(list.imports);
  const std::size_t limit = page_size(asking.parameters);
  keep_greatest(list.imports, limit, &ListedImport::time);
  keep_greatest(list.erasures, limit, [](const ListedErasure& each) { return each.what.time; });
  return list;
}

void describe_import(json::Object& out, const ListedImport& listed) {
  using enum FactKind;
  const auto& reports = listed.reports;
  out.name("Import");
  out.field("id", listed.id);
  out.field("source", json::or_null(listed.source), "Its files and collectors, or `http`");
  out.field("time", listed.time, "When it began");
  out.field("undone", listed.undone, "When it was undone");
  out.field("clusters", listed.clusters);
  out.field("from", listed.from, "The earliest time in its events");
  out.field("to", listed.to, "The time of its last event");
  out.field("events",
            reports[kJob] + reports[kLists] + reports[kNode] + reports[kBoard] +
                reports[kInference] + reports[kSampledHour] + reports[kClosing],
            "Those that the store keeps: repeats and thinned readings are left out");
  out.field("job_events", reports[kJob] + reports[kLists], "A list counts for each of its jobs");
  out.field("node_events", reports[kNode]);
  out.field("power_readings", reports[kBoard]);
  out.field("inference_samples", reports[kInference]);
  out.field("gpu_samples", reports[kSampledHour]);
}

void describe_erasure(json::Object& out, const ListedErasure& listed) {
  const HistoryChange& what = listed.what;
  out.name("Erasure");
  out.field("time", what.time, "When it was asked for");
  out.field("user_digest", json::or_null(what.user_digest), "Set if a user was erased");
  out.field("cluster", json::or_null(listed.cluster));
  out.field("job", json::or_null(what.job));
  out.field("node", json::or_null(what.node));
  out.field("board", json::or_null(what.board));
  out.field("from", what.from);
  out.field("to", what.to);
  out.field("revision", what.revision, "Events of a higher revision are taken again");
}

void describe_imports(json::Object& out, const ImportList& list) {
  out.field("total", list.total, "Of imports");
  out.field("imports", list.imports, describe_import, "Newest first");
  out.field("erasures", list.erasures, describe_erasure, "Newest first");
}

std::string minute_or_unknown(const Json& time) {
  return time.is_null() ? std::string(kUnknown) : minute_of(time);
}

std::string imports_tables(std::string_view json) {
  return read_document(json, [](const Json& document) {
    const auto import_row = [](const Json& each) -> std::vector<std::string> {
      const bool is_undone = !each.at("undone").is_null();
      return {text(each.at("id")),
              minute_or_unknown(each.at("time")),
              text(each.at("source")),
              is_undone ? "undone " + minute_of(each.at("undone"))
                        : fmt::to_string(
                              fmt::join(each.at("clusters").get<std::vector<std::string>>(), ", ")),
              minute_or_unknown(each.at("from")),
              minute_or_unknown(each.at("to")),
              number_at(each, "/events")};
    };
    const auto erasure_row = [](const Json& each) -> std::vector<std::string> {
      std::vector<std::string> named;
      for (const char* key : {"cluster", "job", "node", "board"}) {
        if (!each.at(key).is_null()) {
          named.push_back(fmt::format("{} {}", key, text(each.at(key))));
        }
      }
      return {minute_of(each.at("time")),
              named.empty() ? "a user" : fmt::to_string(fmt::join(named, ", ")),
              minute_or_unknown(each.at("from")), minute_or_unknown(each.at("to"))};
    };
    const Json& imports = document.at("imports");
    const std::int64_t total = count(document, "/total");
    return join_sections(
        {titled_table(std::ssize(imports) < total
                          ? fmt::format("The newest {} of {} (UTC)", imports.size(),
                                        count_of(total, "import"))
                          : "Imports (UTC)",
                      {"llllllr", {"id", "began", "source", "clusters", "from", "to", "events"}},
                      imports, import_row),
         titled_table("Erasures (UTC)", {"llll", {"asked", "of", "from", "to"}},
                      document.at("erasures"), erasure_row)},
        "Nothing has been imported.");
  });
}

std::string nth_id(std::string_view name, int number) {
  return number == 1 ? std::string{name} : fmt::format("{}.{}", name, number);
}

bool has_change(const state::View& store, HistoryAction action, Name id) {
  return kHistoryChanges.contains(store, kNoCluster, key_part(action), id);
}

}  // namespace

std::string open_import_id(const state::View& store, std::string_view name) {
  int number = 1;
  while (has_change(store, HistoryAction::kUndo, nth_id(name, number))) {
    ++number;
  }
  return nth_id(name, number);
}

std::string known_import_id(const state::Snapshot& snapshot, std::string_view name) {
  const auto exists = [&](const std::string& id) {
    return has_change(snapshot.store, HistoryAction::kImport, id) ||
           has_change(snapshot.store, HistoryAction::kUndo, id) ||
           std::ranges::any_of(snapshot.clusters, [&](const auto& cluster) {
             return state::kContributions.contains(snapshot.store, cluster.first, id);
           });
  };
  if (!state::is_name(name) || !exists(std::string{name})) {
    throw http::Problem(
        http::kNotFound,
        fmt::format("there is no import {}; `fleetpulse imports` lists them", quote(name)));
  }
  int number = 1;
  while (has_change(snapshot.store, HistoryAction::kUndo, nth_id(name, number)) &&
         exists(nth_id(name, number + 1))) {
    ++number;
  }
  return nth_id(name, number);
}

Question imports_question() {
  return {.name = "list_imports",
          .path = "/v1/imports",
          .command = "imports",
          .summary = "List imports, which can be undone, and erasures",
          .parameters = {kLimit},
          .answer = {answer_imports, describe_imports},
          .tables = imports_tables};
}

}  // namespace fleetpulse::answers
