#include "base/json/writer.h"

#include <rapidjson/writer.h>

#include <cmath>

#include "base/json/parts.h"
#include "base/text.h"

namespace fleetpulse::json {
namespace {

/// A string as a RapidJSON output stream, whose names RapidJSON sets.
struct StringStream {
  using Ch = char;
  void Put(char byte) const { out += byte; }  // NOLINT(readability-identifier-naming)
  void Flush() const {}                       // NOLINT(readability-identifier-naming)

  std::string& out;
};

class TextSink final : public Sink {
 public:
  explicit TextSink(std::string& out, const PartSender* send_part = nullptr)
      : stream_{out}, send_part_(send_part) {}

  bool wants_schema() const override { return false; }

  void null() override { writer_.Null(); }
  void boolean(bool value) override { writer_.Bool(value); }
  void integer(std::int64_t value) override { writer_.Int64(value); }
  void time(Time value) override { string(format_time(value)); }

  void number(double value) override {
    if (std::isfinite(value)) {
      writer_.Double(value);
    } else {
      null();
    }
  }

  void text(std::string_view value, Choices /*choices*/) override {
    if (is_utf8(value)) {
      string(value);
    } else {
      string(to_valid_utf8(value, std::string::npos));
    }
  }

  void key(std::string_view name, std::string_view /*about*/, bool /*is_required*/) override {
    text(name, {});
  }

  void begin_object() override { writer_.StartObject(); }
  void end_object() override {
    if (send_part_ != nullptr && stream_.out.size() >= kPartBytes) {
      (*send_part_)(std::exchange(stream_.out, {}));
    }
    writer_.EndObject();
  }
  void begin_array() override { writer_.StartArray(); }
  void end_array() override { writer_.EndArray(); }

 private:
  void string(std::string_view value) {
    writer_.String(value.empty() ? "" : value.data(), static_cast<unsigned>(value.size()));
  }

  StringStream stream_;
  const PartSender* send_part_;
  rapidjson::Writer<StringStream> writer_{stream_};
};

}  // namespace

void append(std::string& out, const std::function<void(Sink&)>& write) {
  TextSink sink{out};
  write(sink);
}

std::string line_in_parts(const std::function<void(Sink&)>& write, const PartSender& send_part) {
  std::string line;
  TextSink sink{line, send_part ? &send_part : nullptr};
  write(sink);
  line += '\n';
  return line;
}

std::string to_line(const Fields& fields) {
  return to_line(fields, [](Object& out, const Fields& each) { each(out); });
}

std::string flat_line(std::initializer_list<std::pair<std::string_view, Scalar>> fields) {
  return to_line([&](Object& out) {
    for (const auto& [key, value] : fields) {
      out.field(key, known_if(value != Scalar{std::string{}}, value));
    }
  });
}

}  // namespace fleetpulse::json
