#include "connectors/formats/native/encoder.h"

#include <absl/strings/str_join.h>

#include <cmath>

#include "base/json/writer.h"
#include "base/numbers.h"

namespace fleetpulse::formats {
namespace {

/// Writes the keys of one event as their declarations say. Absent values are left out.
class EventWriter {
 public:
  /// `type` is a position in `kEventTypes`.
  EventWriter(json::Sink& sink, std::size_t type) : sink_{sink}, type_{type} {}

  void write(const Event& event) {
    sink_.begin_object();
    add("type", kEventTypes[type_]);
    add("time", time_of(event));
    if (event.cluster != kDefaultCluster || event.says_default) {
      add("cluster", event.cluster);
    }
    if (!event.full_node_names.empty()) {
      add("full_node_names", absl::StrJoin(event.full_node_names, ","));
    }
    if (!event.import_id.empty()) {
      add("import_id", event.import_id);
    }
    std::visit([this](const auto& body) { this->add_fields(body); }, event.body);
    sink_.end_object();
  }

 private:
  template <class Content>
  void add(std::string_view name, const Content& content) {
    sink_.key(name, {}, true);
    write(content);
  }

  template <class Content>
  void add_fields(const Content& content) {
    if constexpr (events::Declared<Content>) {
      events::for_each_declared<Content>([&]<class Declared>(Declared) {
        const auto& member = content.*Declared::kMember;
        if constexpr (Declared::kName.empty()) {
          this->add_fields(member);
        } else if (this->is_written(member, Declared::kRules)) {
          this->add(Declared::kName, member);
        }
      });
    }
  }

  void add_fields(const std::shared_ptr<const Descriptors>& descriptors) {
    if (descriptors) {
      add_fields(*descriptors);
    }
  }

  /// A member that cannot be absent, such as a plain number, is written on the types that carry it.
  template <class Content>
  bool is_written(const Content& content, const events::FieldRules& rules) const {
    if constexpr (requires { content.has_value(); } || requires { content.empty(); }) {
      return is_present(content);
    } else {
      return rules.zero == events::Zero::kUnknown ? content != Content{} : rules.is_on(type_);
    }
  }

  /// An empty list of jobs is written too, since it says that there are none.
  static bool is_written(const std::vector<ListedJob>& /*jobs*/,
                         const events::FieldRules& /*rules*/) {
    return true;
  }

  void write(std::string_view text) { sink_.text(text, {}); }
  void write(const std::string& text) { sink_.text(text, {}); }
  void write(std::integral auto number) { sink_.integer(number); }
  void write(Duration duration) { write(to_seconds(duration)); }
  void write(Time time) { write(time.time_since_epoch()); }

  void write(double number) {
    if (is_exact_integer(number)) {
      sink_.integer(static_cast<std::int64_t>(number));
    } else {
      sink_.number(number);
    }
  }

  template <class Enum>
    requires std::is_enum_v<Enum>
  void write(Enum value) {
    write(name_of(value));
  }

  template <class Content>
  void write(const std::optional<Content>& content) {
    write(*content);
  }

  template <class Element>
  void write(const std::vector<Element>& elements) {
    sink_.begin_array();
    for (const Element& element : elements) {
      write(element);
    }
    sink_.end_array();
  }

  void write(const ListedJob& entry) {
    if (entry == ListedJob{entry.job}) {
      write(entry.job);
      return;
    }
    sink_.begin_object();
    add_fields(entry);
    sink_.end_object();
  }

  void write(const Features& features) {
    sink_.begin_object();
    for (const auto& feature : features) {
      std::visit([&](const auto& value) { this->add(feature.first, value); }, feature.second);
    }
    sink_.end_object();
  }

  json::Sink& sink_;
  std::size_t type_;
};

}  // namespace

void append_json(const Event& event, std::string& out) {
  json::append(out,
               [&](json::Sink& sink) { EventWriter{sink, type_index_of(event)}.write(event); });
}

}  // namespace fleetpulse::formats
