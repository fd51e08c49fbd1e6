#include "connectors/formats/kubernetes/yaml.h"

#include <yaml.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/input/lines.h"
#include "connectors/formats/json/native_parser.h"
#include "connectors/formats/kubernetes/pod_list.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// Anchors and aliases may stand for this many times the YAML that has been read.
constexpr std::size_t kMaxAliasGrowth = 16;
constexpr std::size_t kMaxAnchorBytes = 64 * kMebibyte;

std::string_view text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

/// Turns YAML into JSON. Anchors last from call to call, since a list's items share them.
class YamlConverter {
 public:
  std::optional<Rejection> convert(std::string_view yaml) {
    json_.clear();
    open_.clear();
    allowance_ += kMaxAliasGrowth * yaml.size();
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner{&parser,
                                                                         yaml_parser_delete};
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(yaml.data()),
                                 yaml.size());
    std::optional<Rejection> failure;
    for (bool is_done = false; !is_done && !failure;) {
      yaml_event_t event;
      if (yaml_parser_parse(&parser, &event) == 0) {
        // The library's complaints are fixed sentences, which quote no input.
        return Rejection{.cause = std::string{"not valid YAML: "} +
                                  (parser.problem != nullptr ? parser.problem : "out of memory")};
      }
      is_done = event.type == YAML_STREAM_END_EVENT;
      failure = take(event);
      yaml_event_delete(&event);
    }
    return failure;
  }

  std::string_view json() const { return json_; }

 private:
  struct Collection {
    bool is_mapping = false;
    std::string anchor;
    std::size_t begins_at = 0;
    std::size_t nodes = 0;
  };

  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): libyaml's events are a C union.
  std::optional<Rejection> take(const yaml_event_t& event) {
    switch (event.type) {
      case YAML_MAPPING_START_EVENT:
        return open(/*is_mapping=*/true, text_of(event.data.mapping_start.anchor));
      case YAML_SEQUENCE_START_EVENT:
        return open(/*is_mapping=*/false, text_of(event.data.sequence_start.anchor));
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT:
        return close();
      case YAML_SCALAR_EVENT:
        return add_scalar(text_of(event.data.scalar.value),
                          event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE,
                          text_of(event.data.scalar.anchor));
      case YAML_ALIAS_EVENT:
        return add_alias(std::string{text_of(event.data.alias.anchor)});
      default:
        return std::nullopt;
    }
  }
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)

  /// Writes what comes before a node, and returns whether the node is a key.
  bool separate() {
    if (open_.empty()) {
      return false;
    }
    const std::size_t before = open_.back().nodes++;
    const bool is_value = open_.back().is_mapping && before % 2 == 1;
    json_.append(before == 0 ? "" : is_value ? ":" : ",");
    return open_.back().is_mapping && !is_value;
  }

  std::optional<Rejection> open(bool is_mapping, std::string_view anchor) {
    if (open_.size() == kMaxNesting) {
      return nested_too_deep();
    }
    separate();
    open_.push_back({is_mapping, std::string{anchor}, json_.size()});
    json_ += is_mapping ? '{' : '[';
    return std::nullopt;
  }

  std::optional<Rejection> close() {
    const Collection closed = std::move(open_.back());
    open_.pop_back();
    json_ += closed.is_mapping ? '}' : ']';
    return remember(closed.anchor, closed.begins_at);
  }

  /// Numbers are written as strings, since JsonValue reads numbers from strings too.
  std::optional<Rejection> add_scalar(std::string_view text, bool is_plain,
                                      std::string_view anchor) {
    const bool may_be_literal = !separate() && is_plain;
    const std::size_t begins_at = json_.size();
    if (may_be_literal && (text.empty() || text == "~" || text == "null")) {
      json_ += "null";
    } else if (may_be_literal && (text == "true" || text == "false")) {
      json_ += text;
    } else {
      append_quoted(text, json_);
    }
    return remember(anchor, begins_at);
  }

  std::optional<Rejection> add_alias(const std::string& anchor) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      return Rejection{.cause = "not valid YAML: an alias has no anchor"};
    }
    separate();
    auto failure = spend(found->second.size());
    json_.append(failure ? std::string_view{} : found->second);
    return failure;
  }

  std::optional<Rejection> remember(std::string_view anchor, std::size_t begins_at) {
    if (anchor.empty()) {
      return std::nullopt;
    }
    auto failure = spend(json_.size() - begins_at);
    if (!failure) {
      anchor_bytes_ += anchor.size() + json_.size() - begins_at + sizeof(*anchors_.begin());
      if (anchor_bytes_ > kMaxAnchorBytes) {
        anchors_.clear();
        anchor_bytes_ = 0;
      }
      anchors_[std::string{anchor}] = json_.substr(begins_at);
    }
    return failure;
  }

  std::optional<Rejection> spend(std::size_t bytes) {
    if (bytes > allowance_ || json_.size() + bytes > kMaxRecordBytes) {
      return Rejection{.reason = RejectReason::kTooLarge,
                       .cause = "the YAML's aliases stand for too much text; send it as JSON"};
    }
    allowance_ -= bytes;
    return std::nullopt;
  }

  std::string json_;
  std::vector<Collection> open_;
  std::map<std::string, std::string> anchors_;
  std::size_t anchor_bytes_ = 0;
  std::size_t allowance_ = 0;
};

/// Cuts one input into documents and items, by the indentation that YAML's block style must have.
class YamlPass {
 public:
  YamlPass(Input& input, Output& output,
           const std::function<std::optional<Rejection>(Origin)>& read_object)
      : input_{input}, output_{output}, read_object_{read_object} {}

  void run() {
    while (input_.has(0)) {
      const std::string_view line = input_.line_at(0, kMaxRecordBytes);
      read_line(line);
      input_.consume(line.size());
      skip_rest_of_line(input_);
      input_.consume(input_.peek(0) == '\r' && input_.peek(1) == '\n' ? 2 : 1);
    }
    end_document();
  }

 private:
  enum class Place : std::uint8_t { kObject, kItems, kAfterItems };

  void read_line(std::string_view line) {
    const std::string_view content = trim(line);
    if (line.starts_with("---") || line.starts_with("...")) {
      end_document();
      return;
    }
    if (content.empty() || content.starts_with('#')) {
      if (!chunk_.empty()) {
        append(line);
      }
      return;
    }
    const std::size_t indent = line.find_first_not_of(' ');
    has_next_page_ |=
        place_ != Place::kItems && content.starts_with("continue:") && !content.ends_with(R"("")");
    const bool is_dash = content == "-" || content.starts_with("- ");
    if (indent == 0 && !is_dash) {
      read_key(content);
    } else if (place_ == Place::kItems && is_dash && indent <= item_indent_) {
      send_chunk();
      item_indent_ = indent;
      append(std::string{line}.replace(indent, 1, " "));  // Leaves a mapping that stands alone.
    } else if (place_ != Place::kAfterItems) {
      append(line);
    }
  }

  void read_key(std::string_view line) {
    // The output of two commands may be joined with nothing between them.
    if (line.starts_with("apiVersion:") && std::exchange(has_version_, true)) {
      end_document();
      has_version_ = true;
    }
    has_kind_ = has_kind_ || line.starts_with("kind:");
    if (line == "items:" || line == "items: []") {
      chunk_.clear();
      output_.memory<PodList>().begin(line.ends_with("[]"), output_);
      place_ = Place::kItems;
      item_indent_ = std::string_view::npos;
    } else if (place_ == Place::kItems) {
      send_chunk();
      place_ = Place::kAfterItems;
    } else if (place_ == Place::kObject) {
      append(line);
    }
  }

  void append(std::string_view line) {
    if (chunk_.size() <= kMaxRecordBytes) {
      first_line_ = chunk_.empty() ? input_.line() : first_line_;
      chunk_.append(line) += '\n';
    }
  }

  void end_document() {
    // Truncated YAML still parses. The sign is a missing `kind`, which kubectl writes last.
    if (place_ == Place::kItems && !has_kind_) {
      chunk_.clear();
      output_.reject({.cause = "the YAML list has no kind after its items; was it cut short?"},
                     {.line = first_line_});
    }
    send_chunk();
    // Only what follows a list's items shows that they are all there.
    const bool has_next_page = std::exchange(has_next_page_, false);
    if (place_ == Place::kAfterItems) {
      output_.memory<PodList>().end(has_next_page, output_);
    }
    place_ = Place::kObject;
    has_version_ = has_kind_ = false;
  }

  void send_chunk() {
    if (chunk_.empty()) {
      return;
    }
    auto failure =
        chunk_.size() > kMaxRecordBytes ? record_too_large() : converter_.convert(chunk_);
    if (!failure &&
        (!converter_.json().starts_with('{') || read_object_({first_line_, converter_.json()}))) {
      failure = Rejection{.cause = "the YAML is not a Kubernetes object"};
    }
    if (failure) {
      output_.reject_damage(std::move(*failure), {.line = first_line_});
    }
    chunk_.clear();
  }

  Input& input_;
  Output& output_;
  const std::function<std::optional<Rejection>(Origin)>& read_object_;
  YamlConverter converter_;
  std::string chunk_;  ///< The lines of the current object.
  std::int64_t first_line_ = 1;
  Place place_ = Place::kObject;
  std::size_t item_indent_ = 0;
  bool has_version_ = false;
  bool has_next_page_ = false;
  bool has_kind_ = false;
};

}  // namespace

bool begins_kubernetes_yaml(std::string_view line) {
  constexpr auto kFirstLines =
      names("kind: Pod", "kind: List", "kind: PodList", "object:", "items:", "type: ADDED",
            "type: MODIFIED", "type: DELETED");
  return line.starts_with("apiVersion: ") || is_one_of(trim(line), kFirstLines);
}

void read_yaml(Input& input, Output& output,
               const std::function<std::optional<Rejection>(Origin)>& read_object) {
  YamlPass{input, output, read_object}.run();
}

std::optional<std::string> yaml_to_json(std::string_view yaml) {
  YamlConverter converter;
  return converter.convert(yaml) ? std::nullopt : std::optional{std::string{converter.json()}};
}

}  // namespace fleetpulse::formats
