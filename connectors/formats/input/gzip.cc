#include "connectors/formats/input/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>

#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{64} * 1024;
constexpr int kGzipOnly = 16;  ///< Added to the window bits, makes zlib expect a gzip header.

}  // namespace

bool is_gzip(Input& input) {
  return input.peek(0) == '\x1F' && input.peek(1) == '\x8B';
}

GzipBuffer::GzipBuffer(Input& packed) : packed_{packed}, zlib_{std::make_unique<z_stream>()} {
  if (inflateInit2(zlib_.get(), MAX_WBITS + kGzipOnly) != Z_OK) {
    throw std::bad_alloc{};
  }
}

GzipBuffer::~GzipBuffer() {
  inflateEnd(zlib_.get());
}

std::string GzipBuffer::read_message() {
  std::string content;
  while (content.size() <= kMaxMessageBytes && sgetc() != traits_type::eof()) {
    content.append(gptr(), egptr());
    setg(eback(), egptr(), egptr());
  }
  return content;
}

GzipBuffer::int_type GzipBuffer::underflow() {
  content_.erase(0, egptr() - eback());
  std::size_t ready = 0;
  while (ready == 0 && !ended_) {
    const std::size_t searched = content_.size();
    unpack_more();
    const std::size_t last = std::string_view{content_}.substr(searched).find_last_of("\r\n");
    if (!in_member_ || content_.size() > kMaxRecordBytes) {
      ready = content_.size();
    } else if (last != std::string_view::npos) {
      ready = searched + last + 1;
    }
  }
  setg(content_.data(), content_.data(), content_.data() + ready);
  return ready == 0 ? traits_type::eof() : traits_type::to_int_type(content_[0]);
}

void GzipBuffer::unpack_more() {
  if (!in_member_) {
    while (packed_.has(0) && packed_.peek(0) == '\0') {
      packed_.consume(1);  // Tapes and some archivers pad with zeros.
    }
    if (!packed_.has(0)) {
      ended_ = true;
      return;
    }
    inflateReset(zlib_.get());
  }
  std::array<char, kChunkBytes> chunk;
  const std::string_view bytes = packed_.window().substr(0, kChunkBytes);
  zlib_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  zlib_->avail_in = bytes.size();
  zlib_->next_out = reinterpret_cast<Bytef*>(chunk.data());
  zlib_->avail_out = chunk.size();
  const int status = inflate(zlib_.get(), Z_NO_FLUSH);
  packed_.consume(bytes.size() - zlib_->avail_in);
  content_.append(chunk.data(), chunk.size() - zlib_->avail_out);

  in_member_ = status != Z_STREAM_END;
  if (status == Z_BUF_ERROR && !packed_.has(0)) {
    damage_ = "the gzip data is cut short; the lines before the cut were read";
  } else if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
    is_corrupt_ = zlib_->total_out > 0;  // Junk after a complete member corrupts no content.
    damage_ = std::string{"the gzip data is damaged ("} +
              (zlib_->msg != nullptr ? zlib_->msg : zError(status)) +
              "), and what was read of it may be wrong";
  }
  ended_ = !damage_.empty();
}

}  // namespace fleetpulse::formats
