#include "connectors/formats/input/input.h"

#include <array>
#include <istream>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "connectors/formats/input/schema_frame.h"
#include "connectors/formats/input/transcoder.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} * 1024;

/// Spares UTF-8, which is nearly all input, the cost of asking ICU. A log that was truncated while
/// it was open begins with many NULs.
bool needs_no_decoding(Input& input) {
  const auto first = static_cast<unsigned char>(input.peek(0));
  return (first != 0 && first < 0xFE && input.peek(1) != 0) || !input.has(3) ||
         input.window().starts_with(std::string_view{"\0\0\0\0", 4});
}

}  // namespace

Input::Input(std::string_view bytes) : window_{bytes} {
  begin_text();
}

Input::Input(std::istream& stream) : stream_{&stream}, opened_{std::chrono::steady_clock::now()} {
  if (stream.fail() && !stream.eof()) {
    throw std::runtime_error("the input could not be opened");
  }
  begin_text();
}

Input::~Input() = default;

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

void Input::begin_text() {
  if (has(0) && window_[0] == '\0') {
    has(kFramedSampleBytes - 1);
    if (const Framed framed = framed_content(window_); framed != Framed::kNo) {
      window_.remove_prefix(framed == Framed::kJson ? kSchemaFrameBytes : 0);
      return;
    }
  }
  if (!needs_no_decoding(*this)) {
    has(Transcoder::kSampleBytes - 1);
    transcoder_ = Transcoder::open(window_);
  }
  if (transcoder_) {
    std::string text;
    transcoder_->append(window_, stream_ == nullptr, text);
    buffer_ = std::move(text);
    window_ = buffer_;
  }
  if (peek(0) == kByteOrderMark[0] && has(2) && window_.starts_with(kByteOrderMark)) {
    window_.remove_prefix(kByteOrderMark.size());
  }
}

bool Input::extend_to(std::size_t index) {
  while (stream_ != nullptr && index >= window_.size()) {
    buffer_.erase(0, buffer_.size() - window_.size());
    if (transcoder_) {
      std::string bytes;
      read_available(bytes);
      transcoder_->append(bytes, stream_ == nullptr, buffer_);
    } else {
      read_available(buffer_);
    }
    window_ = buffer_;
    waited_ = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - opened_);
  }
  return index < window_.size();
}

/// Blocks only until one byte or one line has arrived.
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

}  // namespace fleetpulse::formats
