#pragma once

// A notice as each kind of reader gets it.

#include <memory>
#include <span>
#include <string>

#include "base/json/object.h"
#include "models/notices/notice_log.h"

namespace fleetpulse::answers {

/// What a daemon adds to each of its notices.
struct NoticeContext {
  std::string page_url;  ///< Without a trailing slash.
  std::string currency;
};

void describe_notice(json::Object& out, const notices::Notice& notice,
                     const NoticeContext& context);

/// The same as an item of `/v1/notices`.
std::string notice_json(const notices::Notice& notice, const NoticeContext& context);

/// The body for a Slack incoming webhook.
std::string slack_message(const notices::Notice& notice, const NoticeContext& context);

/// Alertmanager resolves an alert that is not sent again within this time. It is long so that a
/// restart of the daemon resolves nothing.
inline constexpr Duration kAlertLifetime = kHour;

/// The body for Alertmanager's `POST /api/v2/alerts`. Alertmanager has had every change up to
/// `delivered`.
std::string alertmanager_alerts(std::span<const std::shared_ptr<const notices::Entry>> entries,
                                const NoticeContext& context, notices::Sequence delivered,
                                Time wall);

}  // namespace fleetpulse::answers
