#include <limits>

#include "daemon/questions/parameters.h"
#include "daemon/render/json.h"

namespace fleetpulse::questions {
namespace {

std::string answer_rejected(const Asking& asking) {
  const std::size_t limit = page_size(asking.parameters);
  const auto before =
      asking.parameters.integer("before", 1, std::numeric_limits<std::int64_t>::max());
  query::RejectedPage page = query::list_rejected(asking.snapshot, limit + 1, before);
  std::optional<std::string> next;
  if (page.rejections.size() > limit) {
    page.rejections.pop_back();
    next = next_page("/v1/rejected", asking.parameters,
                     {{"before", std::to_string(page.rejections.back().id)}});
  }
  return render::rejected_json(page, next);
}

}  // namespace

std::vector<Question> about_input() {
  return {{.path = "/v1/rejected",
           .summary = "List input that could not be used, newest first",
           .parameters = {kLimit, {"before", "ID", "Only those older than this one"}},
           .answer = answer_rejected}};
}

}  // namespace fleetpulse::questions
