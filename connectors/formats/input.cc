#include "connectors/formats/input.h"

#include <array>
#include <istream>
#include <stdexcept>

#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} * 1024;
constexpr std::size_t kWidestUnitBytes = 4;

constexpr char32_t kFirstHighSurrogate = 0xD800;
constexpr char32_t kFirstLowSurrogate = 0xDC00;
constexpr char32_t kSurrogatesOfEachKind = 0x400;
constexpr char32_t kFirstSupplementary = 0x10000;
constexpr char32_t kLastCodePoint = 0x10FFFF;
/// Never part of UTF-8, so the record that it lands in is rejected.
constexpr char kInvalidByte = '\xFF';

char32_t read_unit(std::string_view bytes, bool big_endian) {
  char32_t unit = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const char byte = bytes[big_endian ? index : bytes.size() - 1 - index];
    unit = unit << 8 | static_cast<unsigned char>(byte);
  }
  return unit;
}

bool is_surrogate(char32_t unit, char32_t first_of_kind) {
  return unit >= first_of_kind && unit < first_of_kind + kSurrogatesOfEachKind;
}

/// A lone surrogate comes out as bytes that are not valid UTF-8.
void append_utf8(char32_t code_point, std::string& out) {
  if (code_point < 0x80 || code_point > kLastCodePoint) {
    out += code_point < 0x80 ? static_cast<char>(code_point) : kInvalidByte;
    return;
  }
  constexpr std::array<char32_t, 4> kLeadBits{0, 0xC0, 0xE0, 0xF0};
  int trailing = code_point < 0x800 ? 1 : (code_point < kFirstSupplementary ? 2 : 3);
  out += static_cast<char>(kLeadBits[trailing] | code_point >> 6 * trailing);
  while (trailing-- > 0) {
    out += static_cast<char>(0x80 | (code_point >> 6 * trailing & 0x3F));
  }
}

}  // namespace

Input::Input(std::string_view bytes) : window_{bytes} {
  choose_encoding();
}

Input::Input(std::istream& stream) : stream_{&stream}, opened_{std::chrono::steady_clock::now()} {
  if (stream.fail() && !stream.eof()) {
    throw std::runtime_error("the input could not be opened");
  }
  has(kWidestUnitBytes - 1);
  choose_encoding();
}

std::string_view Input::line_at(std::size_t index, std::size_t max_bytes) {
  std::size_t length = 0;
  while (length < max_bytes && has(index + length)) {
    const std::string_view unseen = window_.substr(index + length, max_bytes - length);
    std::string_view part = unseen.substr(0, unseen.find('\n'));
    part = part.substr(0, part.find('\r'));
    length += part.size();
    if (part.size() < unseen.size()) {
      break;
    }
  }
  return length == 0 ? std::string_view{} : window_.substr(index, length);
}

void Input::consume(std::size_t bytes) {
  const std::string_view gone = window_.substr(0, bytes);
  for (std::size_t at = gone.find('\n'); at != std::string_view::npos;
       at = gone.find('\n', at + 1)) {
    ++line_;
  }
  window_.remove_prefix(gone.size());
}

/// Wide text begins with a byte-order mark, or else with an ASCII character padded with zeros.
Input::Encoding Input::encoding_of(std::string_view start) {
  if (start.size() < kWidestUnitBytes) {
    return {};
  }
  for (const Encoding wide : {Encoding{4, false}, {4, true}, {2, false}, {2, true}}) {
    const char32_t first = read_unit(start.substr(0, wide.unit_bytes), wide.big_endian);
    if (first == U'\uFEFF' || (first >= U'\t' && first <= U'~')) {
      // One stray NUL in UTF-8 looks like a first wide character, but not like a second.
      const bool confirmed = first == U'\uFEFF' || start[wide.big_endian ? 2 : 3] == '\0';
      return confirmed ? wide : Encoding{};
    }
  }
  return {};
}

void Input::choose_encoding() {
  encoding_ = encoding_of(window_);
  if (encoding_.unit_bytes > 1) {
    wide_ = window_;
    buffer_.clear();
    transcode();
    window_ = buffer_;
  }
  if (window_.starts_with(kByteOrderMark)) {
    window_.remove_prefix(kByteOrderMark.size());
  }
}

bool Input::extend_to(std::size_t index) {
  while (stream_ != nullptr && index >= window_.size()) {
    buffer_.erase(0, buffer_.size() - window_.size());
    if (encoding_.unit_bytes == 1) {
      read_available(buffer_);
    } else {
      read_available(wide_);
      transcode();
    }
    window_ = buffer_;
    waited_ = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - opened_);
  }
  return index < window_.size();
}

/// Waits for one byte or one line, and no longer.
void Input::read_available(std::string& into) {
  if (stream_->peek() == std::istream::traits_type::eof()) {
    if (stream_->bad()) {
      throw std::runtime_error("the input could not be read to its end");
    }
    stream_ = nullptr;
    return;
  }
  std::array<char, kReadBytes> chunk;
  std::streamsize length = stream_->readsome(chunk.data(), chunk.size());
  if (length == 0) {
    // std::cin does not say how much is waiting while it is synchronised with stdio.
    stream_->getline(chunk.data(), chunk.size());
    length = stream_->gcount();
    if (stream_->good()) {
      chunk[length - 1] = '\n';
    }
    stream_->clear(stream_->rdstate() & ~std::ios::failbit);
  }
  into.append(chunk.data(), length);
}

void Input::transcode() {
  const std::size_t width = encoding_.unit_bytes;
  const bool is_last = stream_ == nullptr;
  std::string_view rest = wide_;
  while (rest.size() >= width) {
    char32_t code_point = read_unit(rest.substr(0, width), encoding_.big_endian);
    if (is_surrogate(code_point, kFirstHighSurrogate)) {
      if (rest.size() < 2 * width) {
        break;
      }
      const char32_t low = read_unit(rest.substr(width, width), encoding_.big_endian);
      if (is_surrogate(low, kFirstLowSurrogate)) {
        code_point = kFirstSupplementary + (low - kFirstLowSurrogate) +
                     (code_point - kFirstHighSurrogate) * kSurrogatesOfEachKind;
        rest.remove_prefix(width);
      }
    }
    append_utf8(code_point, buffer_);
    rest.remove_prefix(width);
  }
  if (is_last && !rest.empty()) {
    buffer_ += kInvalidByte;
  }
  wide_.erase(0, wide_.size() - rest.size());
}

}  // namespace fleetpulse::formats
