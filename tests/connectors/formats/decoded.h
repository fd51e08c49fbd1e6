#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/decoder.h"
#include "connectors/formats/native/encoder.h"

namespace fleetpulse {

inline std::ostream& operator<<(std::ostream& out, const Event& event) {
  std::string json;
  formats::append_json(event, json);
  return out << json;
}

inline std::ostream& operator<<(std::ostream& out, const Rejection& rejection) {
  return out << "line " << rejection.line << ": " << rejection.cause;
}

}  // namespace fleetpulse

namespace fleetpulse::formats {

/// 2026-03-01T10:00:00Z
inline constexpr Time kMorning{std::chrono::seconds{1'772'359'200}};
inline const DecodeOptions kOptions{.arrival = kMorning + kHour};

struct Decoded : EventSink {
  void accept(Event&& event, std::int64_t line) override {
    const auto* const list = std::get_if<JobList>(&event.body);
    if (list != nullptr &&
        (list->scheduler == kSlurmScheduler || list->scheduler == kKubernetesScheduler)) {
      polls.push_back(*list);
      return;
    }
    events.push_back(std::move(event));
    lines.push_back(line);
  }
  void reject(Rejection&& rejection) override { rejections.push_back(std::move(rejection)); }
  void skip(SkipReason reason) override { skips.push_back(reason); }
  void warn(const Warning& warning) override { warnings.push_back(warning); }

  const JobMessage& job(std::size_t index = 0) const {
    return std::get<JobMessage>(events.at(index).body);
  }

  std::vector<std::string> job_ids() const {
    std::vector<std::string> ids;
    ids.reserve(events.size());
    for (const Event& event : events) {
      ids.push_back(std::get<JobMessage>(event.body).job);
    }
    return ids;
  }

  std::vector<Event> events;
  std::vector<JobList> polls;  ///< Apart from the events of the rows that they list.
  std::vector<std::int64_t> lines;
  std::vector<Rejection> rejections;
  std::vector<SkipReason> skips;
  std::vector<Warning> warnings;
};

/// Gives up one byte at a time and never says how many are waiting, like std::cin on a slow pipe.
class Trickle : public std::streambuf {
 public:
  explicit Trickle(std::string_view bytes) : bytes_{bytes} {}

  std::size_t bytes_taken() const { return taken_; }

 protected:
  int_type underflow() override {
    return taken_ < bytes_.size() ? traits_type::to_int_type(bytes_[taken_]) : traits_type::eof();
  }
  int_type uflow() override {
    const int_type next = underflow();
    taken_ += next == traits_type::eof() ? 0 : 1;
    return next;
  }

 private:
  std::string_view bytes_;
  std::size_t taken_ = 0;
};

inline Decoded decode_message(std::string_view bytes, const DecodeOptions& options = kOptions) {
  static Decoder decoder;  // Shared, so that anything left over from one input shows in the next.
  Decoded decoded;
  decoder.decode(bytes, options, decoded);
  return decoded;
}

/// Decodes `bytes` as a message, and checks that as a stream they give the same.
inline Decoded decode(std::string_view bytes, const DecodeOptions& options = kOptions) {
  Decoded decoded = decode_message(bytes, options);
  Trickle trickle{bytes};
  std::istream stream{&trickle};
  Decoded streamed;
  Decoder{}.decode_stream(stream, options, streamed);
  EXPECT_EQ(streamed.events, decoded.events) << bytes;
  EXPECT_EQ(streamed.polls.size(), decoded.polls.size()) << bytes;
  EXPECT_EQ(streamed.skips, decoded.skips) << bytes;
  EXPECT_EQ(streamed.lines, decoded.lines) << bytes;
  EXPECT_EQ(streamed.rejections.size(), decoded.rejections.size()) << bytes;
  return decoded;
}

/// The one rejection that `bytes` must yield.
inline Rejection rejection_of(std::string_view bytes) {
  const Decoded decoded = decode(bytes);
  EXPECT_EQ(decoded.rejections.size(), 1) << bytes;
  return decoded.rejections.empty() ? Rejection{} : decoded.rejections[0];
}

/// A valid event on one line, with `more` members if any are given.
inline std::string started(std::string_view job, std::string_view more = "") {
  return R"({"type":"job.started","time":1772359200,"job":")" + std::string{job} + '"' +
         (more.empty() ? "" : ",") + std::string{more} + '}';
}

}  // namespace fleetpulse::formats
