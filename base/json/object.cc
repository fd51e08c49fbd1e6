#include "base/json/object.h"

namespace fleetpulse::json {

void Object::object(std::string_view key, const Fields& fields, std::string_view about) {
  if (begin_field(key, about)) {
    sink_.begin_object();
    Object inner{sink_};
    fields(inner);
    sink_.end_object();
  }
}

void Object::omitted_unless(bool is_present, const Fields& fields) {
  if (is_present || sink_.wants_schema()) {
    Object same = *this;
    same.may_omit_ = true;
    fields(same);
  }
}

void Object::null_unless(bool is_known, const Fields& fields) {
  Object same = *this;
  same.may_be_null_ = true;
  same.is_null_ |= !is_known;
  fields(same);
}

bool Object::begin_field(std::string_view key, std::string_view about) {
  sink_.key(key, about, !may_omit_);
  if (may_be_null_ && sink_.wants_schema()) {
    sink_.any_of(2);
    sink_.null();
  } else if (is_null_) {
    sink_.null();
    return false;
  }
  return true;
}

}  // namespace fleetpulse::json
