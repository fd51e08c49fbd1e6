#include "daemon/render/json.h"
#include "daemon/render/json_values.h"

namespace fleetpulse::render {
namespace {

Json error_of(const Rejection& rejection) {
  return {{"line", rejection.line},
          {"reason", name_of(rejection.reason)},
          {"field", or_null(rejection.field)},
          {"cause", rejection.cause}};
}

Rejection rejection_in(const Json& error) {
  const Json& field = error.at("field");
  return {.reason = from_name<RejectReason>(error.at("reason").get<std::string>())
                        .value_or(RejectReason::kMalformed),
          .field = field.is_null() ? "" : field.get<std::string>(),
          .cause = error.at("cause").get<std::string>(),
          .line = error.at("line").get<std::int64_t>()};
}

Json entry_of(const query::NumberedRejection& numbered) {
  const state::Origin& origin = numbered.input.origin;
  Json entry{{"id", numbered.id},
             {"received", format_time(numbered.input.received)},
             {"source", origin.source},
             {"topic", origin.partition ? Json(origin.source) : Json()},
             {"partition", or_null(origin.partition)},
             {"offset", or_null(origin.offset)}};
  entry.update(error_of(numbered.input.rejection));
  entry["text"] = numbered.input.rejection.text;
  return entry;
}

}  // namespace

std::string rejected_json(const query::RejectedPage& page, const std::optional<std::string>& next) {
  return to_line({{"total", page.total},
                  {"rejected", array_of(page.rejections, entry_of)},
                  {"next", or_null(next)}});
}

std::string acknowledgement_json(const Acknowledgement& acknowledgement) {
  return to_line({{"accepted", acknowledgement.accepted},
                  {"rejected", acknowledgement.rejected},
                  {"errors", array_of(acknowledgement.errors, error_of)},
                  {"skipped", nonzero_counts(acknowledgement.notices.skipped)},
                  {"warnings", array_of(acknowledgement.notices.warnings,
                                        std::mem_fn(&formats::Warning::message))}});
}

Acknowledgement parse_acknowledgement(std::string_view json) {
  return read_document(json, [](const Json& object) {
    Acknowledgement read{.accepted = object.at("accepted").get<std::int64_t>(),
                         .rejected = object.at("rejected").get<std::int64_t>()};
    for (const Json& error : object.at("errors")) {
      read.errors.push_back(rejection_in(error));
    }
    return read;
  });
}

std::string object_json(std::initializer_list<std::pair<const char*, PlainValue>> members) {
  Json object = Json::object();
  for (const auto& [name, value] : members) {
    const auto* text = std::get_if<std::string>(&value);
    object[name] =
        text ? or_null(*text) : std::visit([](const auto& each) { return Json(each); }, value);
  }
  return to_line(object);
}

}  // namespace fleetpulse::render
