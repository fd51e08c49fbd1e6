#include "base/json/writer.h"

#include <fmt/compile.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/text.h"

namespace fleetpulse::json {
namespace {

/// Copies the `Word` at `at`. Gives a value other than 0 if any of its bytes is a quote, a
/// backslash, a control character or not ASCII.
template <class Word>
Word copy_word(std::string_view from, char* to, std::size_t at) {
  constexpr auto kOnes = static_cast<Word>(0x0101010101010101);
  Word word = 0;
  std::memcpy(&word, from.data() + at, sizeof word);
  std::memcpy(to + at, &word, sizeof word);
  // Subtracting from a byte sets its top bit if the byte was smaller.
  return (word | (word - kOnes * ' ') | ((word ^ (kOnes * '"')) - kOnes) |
          ((word ^ (kOnes * '\\')) - kOnes)) &
         (kOnes * 0x80);
}

/// Copies `text`, which is no shorter than a `Word`. The last word may overlap the one before.
template <class Word>
bool copy_words_if_plain(std::string_view text, char* to) {
  const std::size_t last = text.size() - sizeof(Word);
  Word special = copy_word<Word>(text, to, last);
  for (std::size_t at = 0; at < last; at += sizeof(Word)) {
    special |= copy_word<Word>(text, to, at);
  }
  return special == 0;
}

/// Copies `text`, and returns whether it can stand between quotes as it is.
bool copy_if_plain(std::string_view text, char* to) {
  if (text.size() >= sizeof(std::uint64_t)) {
    return copy_words_if_plain<std::uint64_t>(text, to);
  }
  if (text.size() >= sizeof(std::uint32_t)) {
    return copy_words_if_plain<std::uint32_t>(text, to);
  }
  return text.empty() || copy_words_if_plain<std::uint8_t>(text, to);
}

/// Writes the common tokens straight into a buffer. RapidJSON, which writes byte by byte, is left
/// the text that needs escaping and the numbers that may need an exponent.
class TextSink final : public Sink {
 public:
  explicit TextSink(std::string& out) : out_(out) {}

  [[gnu::noinline]] void flush() {
    const auto size = static_cast<std::size_t>(end_ - buffer_.data());
    if (out_.empty()) {
      out_.reserve(size + 1);  // A newline nearly always follows.
    }
    out_.append(buffer_.data(), size);
    end_ = buffer_.data();
  }

  bool wants_schema() const override { return false; }

  void null() override { literal("null"); }
  void boolean(bool value) override { value ? literal("true") : literal("false"); }
  void time(Time value) override { text(format_time(value), {}); }

  void integer(std::int64_t value) override {
    end_ = fmt::format_to(begin_token(), FMT_COMPILE("{}"), value);
  }

  [[gnu::flatten]] void number(double value) override {
    // Between these, fmt writes no exponent.
    constexpr double kLeast = 1e-4;
    constexpr double kMost = 1e15;
    if (const double size = std::abs(value); size >= kLeast && size <= kMost) {
      if (const auto whole = static_cast<std::int64_t>(value);
          static_cast<double>(whole) == value) {
        end_ = fmt::format_to(begin_token(), FMT_COMPILE("{}.0"), whole);
      } else {
        end_ = fmt::format_to(begin_token(), FMT_COMPILE("{}"), value);
      }
    } else if (value == 0) {
      std::signbit(value) ? literal("-0.0") : literal("0.0");
    } else if (std::isfinite(value)) {
      through_rapidjson([&](auto& writer) { writer.Double(value); });
    } else {
      null();
    }
  }

  void text(std::string_view value, Choices /*choices*/) override {
    if (!put_if_plain(value)) {
      put_escaped(value);
    }
  }

  [[gnu::flatten]] void key(std::string_view name, std::string_view /*about*/,
                            bool /*is_required*/) override {
    text(name, {});
    *end_++ = ':';
    needs_comma_ = false;
  }

  void begin_object() override { open("{"); }
  void end_object() override { close("}"); }
  void begin_array() override { open("["); }
  void end_array() override { close("]"); }

 private:
  static constexpr std::size_t kBufferBytes = 32'768;
  static constexpr std::size_t kMaxPlainBytes = 1024;

  /// Writes any comma. Returns where the token goes, with room for plain text and its punctuation.
  char* begin_token() {
    constexpr std::size_t kPunctuationBytes = 4;
    if (end_ > buffer_.data() + (kBufferBytes - kMaxPlainBytes - kPunctuationBytes)) {
      flush();
    }
    char* const at = end_;
    *at = ',';
    return at + static_cast<int>(std::exchange(needs_comma_, true));
  }

  void literal(std::string_view token) {
    char* const at = begin_token();
    std::memcpy(at, token.data(), token.size());
    end_ = at + token.size();
  }

  void open(std::string_view bracket) {
    literal(bracket);
    needs_comma_ = false;
  }

  void close(std::string_view bracket) {
    needs_comma_ = false;
    literal(bracket);
  }

  bool put_if_plain(std::string_view value) {
    const bool needed_comma = needs_comma_;
    char* const at = begin_token();
    if (value.size() > kMaxPlainBytes || !copy_if_plain(value, at + 1)) {
      needs_comma_ = needed_comma;
      return false;
    }
    at[0] = at[value.size() + 1] = '"';
    end_ = at + value.size() + 2;
    return true;
  }

  [[gnu::noinline]] void put_escaped(std::string_view value) {
    const std::string valid = to_valid_utf8(value, std::string::npos);
    through_rapidjson(
        [&](auto& writer) { writer.String(valid.data(), static_cast<unsigned>(valid.size())); });
  }

  template <class Write>
  [[gnu::noinline]] void through_rapidjson(const Write& write) {
    rapidjson::StringBuffer token;
    rapidjson::Writer<rapidjson::StringBuffer> writer{token};
    write(writer);
    end_ = begin_token();
    flush();
    out_.append(token.GetString(), token.GetSize());
  }

  std::string& out_;
  std::array<char, kBufferBytes> buffer_;
  char* end_ = buffer_.data();
  bool needs_comma_ = false;
};

}  // namespace

void append(std::string& out, const std::function<void(Sink&)>& write) {
  TextSink sink{out};
  write(sink);
  sink.flush();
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
