#include "connectors/formats/input/record_splitter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/formats/input/lines.h"
#include "connectors/formats/json/framing.h"
#include "connectors/formats/kubernetes/pod_list.h"
#include "connectors/formats/kubernetes/yaml.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// A longer line is not worth parsing on the chance that it is exactly one object.
constexpr std::size_t kMaxGuessedBytes = 8192;
/// Begins each record of a JSON text sequence (RFC 7464), as `jq --seq` writes.
constexpr char kRecordSeparator = '\x1E';

/// One pass over one input.
class RecordPass {
 public:
  RecordPass(Input& input, Router& router, Output& output)
      : input_{input}, router_{router}, output_{output} {}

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
    if (is_space(byte) || byte == ',' || byte == kRecordSeparator ||
        (byte == '\0' && json_line_ > 0)) {
      input_.consume(1);  // Older versions of Slurm end each object with a NUL.
    } else if (byte == kByteOrderMark[0] && input_.has(2) &&
               input_.window().starts_with(kByteOrderMark)) {
      input_.consume(kByteOrderMark.size());  // Files joined with cat keep their marks.
    } else if (begins_yaml(byte)) {
      read_yaml(input_, output_,
                [this](Origin object) { return router_.read_object(object, output_); });
    } else if (is_plainly_json(byte) || !read_line()) {
      read_json(byte);
      json_line_ = input_.line();
    }
  }

  /// YAML is recognised only at an input's first record, after any comments and a `---`.
  bool begins_yaml(char byte) {
    if (!std::exchange(is_at_first_record_, false) || byte == '{' || byte == '[' ||
        router_.in_log()) {
      return false;
    }
    for (std::size_t index = 0; index < kMaxHeaderBytes && input_.has(index);) {
      const std::string_view line = input_.line_at(index, kMaxHeaderBytes);
      if (!trim(line).empty() && !line.starts_with('#') && !line.starts_with("---")) {
        return begins_kubernetes_yaml(line);
      }
      index += line.size() + 1;
    }
    return false;
  }

  bool is_plainly_json(char byte) {
    return begins_object(0) || json_line_ == input_.line() || (byte == ']' && open_arrays_ > 0) ||
           (byte == '[' && begins_object(skip_space(input_, 1)));
  }

  /// In a log, a brace that no double quote follows is more likely a printed Python dict.
  bool begins_object(std::size_t index) {
    return input_.peek(index) == '{' &&
           (!router_.in_log() || input_.peek(skip_space(input_, index + 1)) == '"');
  }

  bool read_line() {
    const std::size_t length = input_.line_at(0, kMaxLineBytes).size();
    if ((length == kMaxLineBytes && !router_.in_log()) ||
        !router_.read_line(origin(length), output_)) {
      return false;
    }
    input_.consume(length);
    skip_rest_of_line(input_);
    return true;
  }

  void read_json(char byte) {
    if (byte == '{') {
      read_object();
    } else if (byte == '[' && begins_array()) {
      ++open_arrays_;
      input_.consume(1);
    } else if (byte == ']' && (open_arrays_ > 0 || damaged_)) {
      close_array();
    } else {
      reject_other();
    }
  }

  void close_array() {
    std::size_t length = 1;
    if (list_depth_ > 0 && list_depth_ == open_arrays_) {
      list_depth_ = 0;
      ObjectExtent tail = measure_list_tail(input_);
      if (tail.failure) {
        output_.reject(std::move(*tail.failure), origin(length));
      }
      length = std::max(length, tail.length);
      output_.memory<PodList>().end(
          has_next_page_ || has_next_page(input_.window().substr(0, length)), output_);
    }
    open_arrays_ = std::max<std::int64_t>(open_arrays_ - 1, 0);
    input_.consume(length);
  }

  /// Tells an array from a log line such as `[INFO] starting`.
  bool begins_array() {
    const std::size_t first = skip_space(input_, 1);
    const char byte = input_.peek(first);
    return byte == '{' || byte == '[' || byte == ']' || measure_scalar_element(input_, first);
  }

  void read_object() {
    const auto head = list_depth_ == 0 ? measure_list_head(input_) : std::nullopt;
    // Slurm names the cluster after its list, which is therefore read whole if it can be.
    if (head && head->is_from_slurm) {
      const ObjectExtent whole = measure_object(input_);
      if (!whole.failure && !read_record(whole.length)) {
        return;
      }
    }
    if (head) {
      list_depth_ = ++open_arrays_;
      has_next_page_ = has_next_page(input_.window().substr(0, head->length));
      const bool is_empty =
          !head->is_from_slurm && input_.peek(skip_space(input_, head->length)) == ']';
      output_.memory<PodList>().begin(is_empty, output_);
      input_.consume(head->length);
      return;
    }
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
    while (is_space(line.back()) || line.back() == ',' || line.back() == '\0') {
      line.remove_suffix(1);
    }
    return line.back() == '}' && !read_record(line.size());
  }

  /// Emits and consumes the next `length` bytes if they are one well-formed object.
  std::optional<Rejection> read_record(std::size_t length) {
    auto failure = router_.read_object(origin(length), output_);
    if (!failure) {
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
      reject_damage(router_.unclaimed(), kMaxRecordBytes);
    }
  }

  void reject_damage(Rejection rejection, std::size_t max_length) {
    if (router_.may_be_printed(input_.line_at(0, kMaxLineBytes)) && read_line()) {
      open_arrays_ = list_depth_ = 0;
      return;
    }
    damaged_ = true;
    std::size_t length = measure_damage(input_, max_length);
    output_.reject_damage(std::move(rejection), origin(length));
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
  Router& router_;
  Output& output_;
  std::int64_t open_arrays_ = 0;
  std::int64_t list_depth_ = 0;    ///< Which open array is the `items` of a list; 0 for none.
  std::int64_t json_line_ = 0;     ///< The latest line that held JSON. The rest of it is JSON too.
  std::int64_t guessed_line_ = 0;  ///< The latest line that was tried as one whole object.
  bool is_at_first_record_ = true;
  bool has_next_page_ = false;  ///< Whether the head of the open list says that a page follows.
  bool damaged_ = false;        ///< Once set, unpaired brackets are no longer reported.
};

}  // namespace

void read_records(Input& input, Router& router, Output& output) {
  RecordPass{input, router, output}.run();
  router.finish(output);
}

}  // namespace fleetpulse::formats
