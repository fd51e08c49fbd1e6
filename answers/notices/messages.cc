#include "answers/notices/messages.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "answers/json_values.h"
#include "answers/text.h"
#include "base/http/url.h"
#include "base/json/writer.h"
#include "models/notices/wording.h"

namespace fleetpulse::answers {
namespace {

using notices::inert;
using notices::Notice;

/// Alertmanager passes on no alert that is resolved when it first sees it, so trouble that was over
/// before it could be sent fires for this long.
constexpr Duration kBriefAlert = 2 * kMinute;

std::string link_of(const Notice& notice, const NoticeContext& context) {
  http::Fields query{{"cluster", notice.cluster}};
  std::string_view view;
  if (!notice.job.empty() && !notice.is_shared_failure) {
    view = "job";
    query["job"] = notice.job;
  } else if (notice.is_shared_failure) {
    view = "nodes";
  } else if (!notice.node.empty()) {
    view = "node";
    query["node"] = notice.node;
  } else if (notice.kind == notices::Kind::kBudgetRunningOut) {
    view = "budgets";
  } else if (notice.kind == notices::Kind::kBoardNearLimit) {
    view = "power";
  }
  return context.page_url + "/#/" + http::with_query(view, query);
}

std::string to_text(const Json& message) {
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Leaves out the values that are empty.
Json text_map(std::initializer_list<std::pair<const char*, std::string>> values) {
  Json map = Json::object();
  for (const auto& [key, value] : values) {
    if (!value.empty()) {
      map[key] = value;
    }
  }
  return map;
}

std::string money_text(const Notice& notice, const NoticeContext& context) {
  return notice.money
             ? number(notice.money) + (context.currency.empty() ? "" : " ") + context.currency
             : "";
}

Json alert_of(const Notice& notice, const notices::Routing& routing, const NoticeContext& context,
              Time wall, Duration lifetime) {
  // The label `job` belongs to Prometheus's scrapes. Routes match `user` and `team` exactly.
  const Json labels = text_map({{"alertname", "FleetpulseNotice"},
                                {"id", notice.id},
                                {"kind", std::string{name_of(routing.kind)}},
                                {"severity", std::string{name_of(routing.severity)}},
                                {"cluster", notice.cluster},
                                {"job_id", inert(printable(routing.job))},
                                {"user", routing.user},
                                {"team", routing.team}});
  const Json annotations =
      text_map({{"summary", inert(notice.summary)},
                {"node", inert(notices::shown(notice.node))},
                {"rack", inert(notices::shown(notice.rack))},
                {"board", inert(notices::shown(notice.board))},
                {"cause", notice.cause ? std::string{name_of(*notice.cause)} : ""},
                {"xid", notice.xid ? std::to_string(*notice.xid) : ""},
                {"gpu_hours", notice.gpu_hours ? number(notice.gpu_hours) : ""},
                {"money", money_text(notice, context)}});
  // An end a little in the past is also in the past for an Alertmanager whose clock is behind.
  const Time end = lifetime > Duration::zero() ? wall + lifetime : wall - std::chrono::seconds{5};
  return {{"labels", labels},
          {"annotations", annotations},
          {"startsAt", format_time(std::min(notice.time, wall - kMinute))},
          {"endsAt", format_time(end)},
          {"generatorURL", link_of(notice, context)}};
}

}  // namespace

void describe_notice(json::Object& out, const Notice& notice, const NoticeContext& context) {
  out.name("Notice");
  out.field("id", notice.id, "The same in every version of the notice");
  out.field("kind", notice.kind);
  out.field("severity", notice.severity);
  out.field("time", notice.time, "When the trouble began, or else was first seen");
  out.field("state", notice.state);
  out.field("resolved_at", notice.resolved_at);
  out.field("cluster", notice.cluster);
  out.field("job", json::or_null(notice.job), "Null, like `user` and `team`, if its jobs differ");
  out.field("user", json::or_null(notice.user));
  out.field("team", json::or_null(notice.team));
  out.field("node", json::or_null(notice.node), "A Slurm hostlist, if there are several");
  out.field("rack", json::or_null(notice.rack));
  out.field("board", json::or_null(notice.board));
  out.field("cause", notice.cause);
  out.field("xid", notice.xid);
  out.field("gpus", notice.gpus);
  out.field("gpu_hours", notice.gpu_hours,
            "Lost so far; at a time limit, what will be; of a budget, what is spent");
  out.field("money", notice.money, "The cost of `gpu_hours`");
  out.field("currency", json::or_null(context.currency));
  out.field("job_count", notice.job_count);
  out.field(
      "jobs", notice.jobs,
      [](json::Object& item, const notices::AffectedJob& job) {
        item.field("job", job.job);
        item.field("user", json::or_null(job.user));
        item.field("team", json::or_null(job.team));
      },
      "The 100 largest");
  out.field("incident", json::or_null(notice.incident), "Its `id` in `/v1/incidents`");
  out.field("merged_into", json::or_null(notice.merged_into),
            "The notice that this one turned out to be part of");
  out.field("summary", notice.summary, "What happened and what to do, as plain text");
  out.field("link", link_of(notice, context), "To the status page");
}

std::string notice_json(const Notice& notice, const NoticeContext& context) {
  return json::to_line([&](json::Object& out) { describe_notice(out, notice, context); });
}

std::string slack_message(const Notice& notice, const NoticeContext& context) {
  const std::string_view ending = notice.merged_into.empty() ? "resolved" : "merged";
  const std::string headline = fmt::format(
      "{}: {}", notice.is_open() ? name_of(notice.severity) : ending, inert(notice.summary));
  const std::string link = absl::StrReplaceAll(link_of(notice, context), {{"&", "&amp;"}});
  std::string footer = fmt::format("<{}|Status page> · {}", link, notice.id);
  if (notice.gpu_hours) {
    footer += fmt::format(" · {} GPU-hours", number(notice.gpu_hours));
  }
  if (notice.money) {
    footer += " · " + inert(money_text(notice, context));
  }
  const Json body{{"type", "plain_text"}, {"text", headline}, {"emoji", false}};
  const Json small_print{{"type", "mrkdwn"}, {"text", footer}, {"verbatim", true}};
  return to_text({{"text", headline},
                  {"mrkdwn", false},
                  {"unfurl_links", false},
                  {"blocks",
                   {{{"type", "section"}, {"text", body}},
                    {{"type", "context"}, {"elements", Json::array({small_print})}}}}});
}

std::string alertmanager_alerts(std::span<const std::shared_ptr<const notices::Entry>> entries,
                                const NoticeContext& context, notices::Sequence delivered,
                                Time wall) {
  Json alerts = Json::array();
  for (const auto& entry : entries) {
    const Notice& notice = entry->notice;
    const bool was_missed = entry->opened_sequence > delivered && notice.merged_into.empty();
    const Duration if_resolved = was_missed ? kBriefAlert : Duration::zero();
    for (const notices::Routing& routing : entry->routings) {
      const Duration lifetime = notice.is_open() ? kAlertLifetime : if_resolved;
      alerts.push_back(alert_of(notice, routing, context, wall,
                                routing == entry->routings.back() ? lifetime : Duration::zero()));
    }
  }
  return to_text(alerts);
}

}  // namespace fleetpulse::answers
