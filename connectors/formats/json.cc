// Native events as JSON: objects one after another, on a line each or not, in arrays or not.

#include <algorithm>
#include <utility>

#include "connectors/formats/format.h"
#include "connectors/formats/json_framing.h"
#include "connectors/formats/json_object.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

/// A longer line is not worth parsing on the chance that it is exactly one object.
constexpr std::size_t kMaxGuessedBytes = 8192;
/// Begins each record of a JSON text sequence (RFC 7464), as `jq --seq` writes.
constexpr char kRecordSeparator = '\x1E';

/// One pass over one input.
class JsonPass {
 public:
  JsonPass(Input& input, Output& output, JsonObjectParser& parser, Record& record)
      : input_{input}, output_{output}, parser_{parser}, record_{record} {}

  void run() {
    while (input_.has(0)) {
      read_next();
    }
    if (open_arrays_ > 0 && !damaged_) {
      output_.reject({.cause = "not valid JSON: the array is not closed; was the input cut short?"},
                     origin(0));
    }
  }

 private:
  void read_next() {
    const char byte = input_.peek(0);
    if (byte == '{') {
      read_object();
    } else if (is_space(byte) || byte == ',' || byte == kRecordSeparator) {
      input_.consume(1);
    } else if (byte == '[' && begins_array()) {
      ++open_arrays_;
      input_.consume(1);
    } else if (byte == ']' && (open_arrays_ > 0 || damaged_)) {
      open_arrays_ = std::max<std::int64_t>(open_arrays_ - 1, 0);
      input_.consume(1);
    } else if (byte == kByteOrderMark[0] && input_.has(2) &&
               input_.window().starts_with(kByteOrderMark)) {
      input_.consume(kByteOrderMark.size());  // Files joined with cat keep theirs.
    } else {
      reject_other();
    }
  }

  /// Tells an array from a log line such as `[INFO] starting`.
  bool begins_array() {
    const std::size_t first = skip_space(input_, 1);
    const char byte = input_.peek(first);
    return byte == '{' || byte == '[' || byte == ']' || measure_scalar_element(input_, first);
  }

  void read_object() {
    if (read_line_as_object()) {
      return;
    }
    ObjectExtent extent = measure_object(input_);
    if (extent.failure) {
      reject_damage(std::move(*extent.failure), kMaxRecordBytes);
    } else if (auto failure = read_record(extent.length)) {
      reject_damage(std::move(*failure), extent.length);
    }
  }

  /// Nearly every object is alone on its line, and trying that first saves a scan for its end.
  bool read_line_as_object() {
    if (std::exchange(guessed_line_, input_.line()) == input_.line()) {
      return false;
    }
    std::string_view line = input_.window().substr(0, kMaxGuessedBytes);
    line = line.substr(0, line.find('\n'));
    while (is_space(line.back()) || line.back() == ',') {
      line.remove_suffix(1);
    }
    return line.back() == '}' && !read_record(line.size());
  }

  /// Emits and consumes the next `length` bytes if they are one well-formed object.
  std::optional<Rejection> read_record(std::size_t length) {
    record_.clear();
    auto failure = parser_.parse(input_.window().substr(0, length), record_);
    if (!failure) {
      NumberReader numbers;
      output_.emit(record_, numbers, origin(length));
      input_.consume(length);
    }
    return failure;
  }

  void reject_other() {
    const auto element = open_arrays_ > 0 ? measure_scalar_element(input_, 0) : std::nullopt;
    if (element) {
      output_.reject({.cause = "an element of the array is not an object"}, origin(*element));
      input_.consume(*element);
    } else {
      reject_damage({.cause = "not a JSON object, nor a CSV row below a header of field names"},
                    kMaxRecordBytes);
    }
  }

  void reject_damage(Rejection rejection, std::size_t max_length) {
    damaged_ = true;
    std::size_t length = measure_damage(input_, max_length);
    output_.reject(std::move(rejection), origin(length));
    while (length == kMaxRecordBytes) {
      input_.consume(length - 1);
      length = measure_damage(input_, kMaxRecordBytes);
    }
    input_.consume(length);
  }

  Origin origin(std::size_t length) const {
    return {input_.line(), input_.window().substr(0, length)};
  }

  Input& input_;
  Output& output_;
  JsonObjectParser& parser_;
  Record& record_;
  std::int64_t open_arrays_ = 0;
  std::int64_t guessed_line_ = 0;
  bool damaged_ = false;  ///< Once set, brackets that do not pair up are no news.
};

class JsonReader : public FormatReader {
 public:
  void decode(Input& input, Output& output) override {
    JsonPass{input, output, parser_, record_}.run();
  }

 private:
  JsonObjectParser parser_;
  Record record_;
};

bool detect(std::string_view line) {
  const std::string_view first = line.starts_with('[') ? trim(line.substr(1)) : line;
  return first.empty() || first.starts_with('{');
}

}  // namespace

const FormatEntry kJsonFormat{Format::kJson, detect, make_reader<JsonReader>};

}  // namespace fleetpulse::formats
