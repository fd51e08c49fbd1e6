#include "events/descriptors.h"

namespace fleetpulse {
namespace {

template <class Value>
void replace(Value& into, const Value& newer) {
  if (is_present(newer)) {
    into = newer;
  }
}

void replace(Features& into, const Features& newer) {
  for (const auto& [name, value] : newer) {
    into.insert_or_assign(name, value);
  }
}

}  // namespace

void overlay(Descriptors& into, const Descriptors& newer) {
  for_each_descriptor([&](std::string_view, auto field) { replace(into.*field, newer.*field); });
}

}  // namespace fleetpulse
