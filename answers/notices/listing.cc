#include "answers/notices/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "answers/cells.h"
#include "answers/parameters.h"
#include "base/numbers.h"
#include "models/notices/filter.h"

namespace fleetpulse::answers {
namespace {

constexpr std::string_view kNoticesPath = "/v1/notices";

constexpr http::Choice<notices::Kind> kNoticeKind{"kind", "KIND", "Only this kind"};
constexpr http::Choice<notices::NoticeState> kNoticeState{"state", "STATE", "Only those now so"};
constexpr http::Text kNoticeUser{"user", "NAME", "Only those about this user's jobs"};
constexpr http::Text kNoticeTeam{"team", "NAME", "Only this team, and the teams below it"};
constexpr http::Number kNoticeGpus{"min_gpus", "N", "Leave out smaller jobs", {0, 1e9}};
constexpr http::Text kCursor{"after", "CURSOR", "Only what has changed since; `next` has one"};

struct NoticePage {
  notices::Entries entries;
  std::string next;
  NoticeContext context;
};

void describe_notice_page(json::Object& out, const NoticePage& page) {
  out.field(
      "notices", page.entries,
      [&](json::Object& item, const std::shared_ptr<const notices::Entry>& entry) {
        describe_notice(item, entry ? entry->notice : notices::Notice{}, page.context);
      },
      "The latest version of each, in the order in which they last changed");
  out.field("next", page.next, "The path and query that give what follows, now or later");
}

/// Another log's cursor says nothing about this one, so its reader starts again and misses nothing.
notices::Sequence sequence_after(const http::Parameters& given, std::string_view log_id) {
  const std::optional<std::string> cursor = kCursor(given);
  if (!cursor) {
    return 0;
  }
  std::string_view rest = *cursor;
  const std::string_view its_log = take_until(rest, '-');
  const auto sequence = parse_plain<notices::Sequence>(rest);
  if (!sequence) {
    throw http::Problem(http::kBadRequest, quote(*cursor) + " is not a cursor that `next` gave",
                        std::string{kCursor.name});
  }
  return its_log == log_id ? *sequence : 0;
}

template <class Value>
std::vector<Value> listed_if_given(const std::optional<Value>& value) {
  return value ? std::vector<Value>{*value} : std::vector<Value>{};
}

}  // namespace

const http::Operation& notices_operation() {
  static const http::Operation operation{
      .name = "list_notices",
      .path = kNoticesPath,
      .summary = "Say which job or node is in trouble, why, and what to do",
      .description = "A notice that is updated or resolved comes again, under the same `id`.",
      .query = {kOnlyCluster, kNoticeKind, kNoticeState, kNoticeUser, kNoticeTeam, kNoticeGpus,
                kCursor, kLimit},
      .answer = {{http::kJson, json::shape_of<NoticePage>(describe_notice_page)}}};
  return operation;
}

std::string list_notices(const notices::Entries& entries, std::string_view log_id,
                         const NoticeContext& context, const http::Parameters& parameters) {
  const notices::Filter filter{.kinds = listed_if_given(kNoticeKind(parameters)),
                               .clusters = listed_if_given(kOnlyCluster(parameters)),
                               .teams = listed_if_given(kNoticeTeam(parameters)),
                               .users = listed_if_given(kNoticeUser(parameters)),
                               .min_gpus = kNoticeGpus(parameters).value_or(0)};
  const std::optional<notices::NoticeState> wanted_state = kNoticeState(parameters);
  const std::size_t limit = page_size(parameters);
  notices::Sequence position = sequence_after(parameters, log_id);
  NoticePage page{.context = context};
  for (const auto& entry : entries) {
    if (entry->sequence <= position || page.entries.size() == limit) {
      continue;
    }
    position = entry->sequence;
    const notices::Notice& notice = entry->notice;
    if (filter.matches(notice) && wanted_state.value_or(notice.state) == notice.state) {
      page.entries.push_back(entry);
    }
  }
  page.next = next_page(kNoticesPath, parameters,
                        {{std::string{kCursor.name}, fmt::format("{}-{}", log_id, position)}});
  return json::to_line(page, describe_notice_page);
}

std::string notice_line(std::string_view notice_json) {
  return read_document(notice_json, [](const Json& notice) {
    const bool is_open = notice.at("state") == "open";
    return printable(fmt::format("{}  {}  {:<8}  {:<18}  {}", minute_of(notice.at("time")),
                                 text(notice.at("id")),
                                 text(notice.at(is_open ? "severity" : "state")),
                                 text(notice.at("kind")), text(notice.at("summary")))) +
           '\n';
  });
}

}  // namespace fleetpulse::answers
