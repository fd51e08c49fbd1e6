#include <thread>

#include "answers/json_values.h"
#include "answers/notices/listing.h"
#include "base/http/problem.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"

namespace fleetpulse::cli {
namespace {

/// Reads a daemon's notices from a cursor on.
class NoticeReader {
 public:
  NoticeReader(const std::string& url, http::Fields fields) : daemon_(url) {
    std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
    next_ = http::with_query(answers::notices_operation().path, fields);
  }

  const std::string& next() const { return next_; }

  answers::Json read_page() {
    return answers::read_document(daemon_.ask({.target = next_}), [&](const answers::Json& page) {
      next_ = page.at("next").get<std::string>();
      return page.at("notices");
    });
  }

 private:
  RemoteDaemon daemon_;
  std::string next_;
};

/// Outlasts a restart of the daemon. A request that the daemon refuses ends it.
[[noreturn]] void follow_notices(NoticeReader& reader, bool as_json) {
  answers::Json page = reader.read_page();
  for (bool is_reachable = true;;) {
    for (const answers::Json& notice : page) {
      print(as_json ? notice.dump() + '\n' : answers::notice_line(notice.dump()));
    }
    flush_results();
    if (page.empty()) {
      std::this_thread::sleep_for(std::chrono::seconds{1});
    }
    try {
      page = reader.read_page();
      is_reachable = true;
    } catch (const std::runtime_error& error) {
      const auto* const problem = dynamic_cast<const http::Problem*>(&error);
      if (problem != nullptr && problem->status() < http::kInternalError) {
        throw;
      }
      page.clear();
      if (std::exchange(is_reachable, false)) {
        complain(std::string("Trying again: ") + error.what());
      }
    }
  }
}

}  // namespace

ExitStatus show_notices(const Arguments& arguments, const Config& /*config*/) {
  if (arguments.url.empty()) {
    throw UsageError("notices needs --url or FLEETPULSE_URL, since only a daemon raises them");
  }
  NoticeReader reader(arguments.url, arguments.parameters);
  if (arguments.follow) {
    follow_notices(reader, arguments.json);
  }
  const bool is_one_page = http::Parameters(arguments.parameters).text("limit").has_value();
  answers::Json all = reader.read_page();
  for (answers::Json page = all; !is_one_page && !page.empty();) {
    page = reader.read_page();
    all.insert(all.end(), page.begin(), page.end());
  }
  if (arguments.json) {
    print(answers::Json{{"notices", all}, {"next", reader.next()}}.dump() + '\n');
    return ExitStatus::kDone;
  }
  for (const answers::Json& notice : all) {
    print(answers::notice_line(notice.dump()));
  }
  print(all.empty() ? "No notices.\n" : "");
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
