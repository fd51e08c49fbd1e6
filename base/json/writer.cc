#include "base/json/writer.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

#include "base/json/parts.h"
#include "base/text.h"

namespace fleetpulse::json {
namespace {

class TextSink final : public Sink {
 public:
  explicit TextSink(const PartSender* send_part = nullptr) : send_part_(send_part) {}

  /// What has been written and not yet sent.
  std::string_view written() const { return {buffer_.GetString(), buffer_.GetSize()}; }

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
    if (send_part_ != nullptr && buffer_.GetSize() >= kPartBytes) {
      (*send_part_)(std::string{written()});
      buffer_.Clear();
    }
    writer_.EndObject();
  }
  void begin_array() override { writer_.StartArray(); }
  void end_array() override { writer_.EndArray(); }

 private:
  void string(std::string_view value) {
    writer_.String(value.empty() ? "" : value.data(), static_cast<unsigned>(value.size()));
  }

  rapidjson::StringBuffer buffer_{nullptr, /*capacity=*/4096};
  const PartSender* send_part_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace

void append(std::string& out, const std::function<void(Sink&)>& write) {
  TextSink sink;
  write(sink);
  out += sink.written();
}

std::string line_in_parts(const std::function<void(Sink&)>& write, const PartSender& send_part) {
  TextSink sink{send_part ? &send_part : nullptr};
  write(sink);
  return std::string{sink.written()} + '\n';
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
