#include <limits>

#include "answers/feeds/questions.h"
#include "answers/input/acknowledgement.h"
#include "answers/input/imports.h"
#include "answers/input/rejected.h"
#include "answers/parameters.h"

namespace fleetpulse::answers {
namespace {

constexpr http::Integer kBefore{"before",
                                "Only those older than this id",
                                {1, std::numeric_limits<std::int64_t>::max()},
                                {},
                                "ID"};

struct RejectedAnswer {
  RejectedPage page;
  std::optional<std::string> next;
};

RejectedAnswer answer_rejected(const Asking& asking) {
  const std::size_t limit = page_size(asking.parameters);
  RejectedAnswer answer{list_rejected(asking.snapshot, limit + 1, kBefore(asking.parameters))};
  if (auto& rejections = answer.page.rejections; rejections.size() > limit) {
    rejections.pop_back();
    answer.next = next_page("/v1/rejected", asking.parameters,
                            {{"before", std::to_string(rejections.back().id)}});
  }
  return answer;
}

void describe_rejected_input(json::Object& out, const NumberedRejection& numbered) {
  const state::Origin& origin = numbered.input.origin;
  out.name("RejectedInput");
  out.field("id", numbered.id);
  out.field("received", numbered.input.received);
  out.field("source", origin.source, "A topic, a file or `http`");
  out.field("topic", json::known_if(origin.partition.has_value(), origin.source));
  out.field("partition", origin.partition);
  out.field("offset", origin.offset);
  describe_rejection(out, numbered.input.rejection);
  out.field("text", numbered.input.rejection.text, "The event's fields that hold no free text");
}

void describe_rejected(json::Object& out, const RejectedAnswer& answer) {
  out.field("total", answer.page.total, "Ever rejected; the newest 100,000 are kept");
  out.field("rejected", answer.page.rejections, describe_rejected_input);
  describe_next(out, answer.next);
}

}  // namespace

std::vector<Question> about_input() {
  return {{.name = "list_rejected",
           .path = "/v1/rejected",
           .summary = "List input that could not be used, newest first",
           .parameters = {kLimit, kBefore},
           .answer = {answer_rejected, describe_rejected}},
          feeds_question(),
          imports_question(),
          undo_preview_question(),
          erase_preview_question()};
}

}  // namespace fleetpulse::answers
