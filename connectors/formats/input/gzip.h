#pragma once

#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

#include "connectors/formats/input/input.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace fleetpulse::formats {

bool is_gzip(Input& input);

/// The content of a gzip file, or of several joined with cat, unpacked as it is read.
///
/// Damaged content ends at its last whole line, since a number cut short would read as another.
class GzipBuffer : public std::streambuf {
 public:
  /// `packed` must outlive the buffer.
  explicit GzipBuffer(Input& packed);
  ~GzipBuffer() override;

  /// All the content. Stops early once it is over `kMaxMessageBytes`.
  std::string read_message();

  /// Whether what was read may be wrong, and not merely cut short.
  bool is_corrupt() const { return is_corrupt_; }

  /// Why the content ended early; empty if it has not.
  const std::string& damage() const { return damage_; }

 protected:
  int_type underflow() override;

 private:
  void unpack_more();

  Input& packed_;
  std::unique_ptr<z_stream_s> zlib_;
  std::string content_;  ///< The whole lines being read, then the start of the next line.
  std::string damage_;
  bool in_member_ = true;
  bool ended_ = false;
  bool is_corrupt_ = false;
};

}  // namespace fleetpulse::formats
