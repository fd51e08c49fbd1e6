#include "answers/input/acknowledgement.h"

#include "answers/cells.h"

namespace fleetpulse::answers {

void describe_rejection(json::Object& out, const Rejection& rejection) {
  out.field("line", rejection.line, "From 1, in its body, message or file");
  out.field("reason", rejection.reason);
  out.field("field", json::or_null(rejection.field));
  out.field("cause", rejection.cause, "What is wrong, for people");
}

void describe_acknowledgement(json::Object& out, const Acknowledgement& acknowledgement) {
  const auto& [accepted, rejected, errors, notices, import_id] = acknowledgement;
  std::vector<std::string_view> warnings;
  warnings.reserve(notices.warnings.size());
  for (const auto& warning : notices.warnings) {
    warnings.emplace_back(warning.message);
  }
  out.name("Acknowledgement");
  out.field("accepted", accepted);
  out.field("rejected", rejected);
  out.field("errors", errors, describe_rejection, "The first 10,000 of those rejected");
  out.field("skipped", json::nonzero(notices.skipped), "Sound records that yield no event");
  out.field("warnings", warnings);
  out.field_if_present("import", import_id, "The id of the import, if the request named one");
}

Acknowledgement parse_acknowledgement(std::string_view json) {
  return read_document(json, [](const Json& object) {
    Acknowledgement read{.accepted = object.at("accepted"), .rejected = object.at("rejected")};
    for (const Json& error : object.at("errors")) {
      const Json& field = error.at("field");
      read.errors.push_back(
          {.reason =
               from_name<RejectReason>(text(error.at("reason"))).value_or(RejectReason::kMalformed),
           .field = field.is_null() ? "" : text(field),
           .cause = error.at("cause"),
           .line = error.at("line")});
    }
    return read;
  });
}

}  // namespace fleetpulse::answers
