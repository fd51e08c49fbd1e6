#pragma once

// Every bound on input. Each is far above real use, and is there to keep memory bounded and the
// ledger's integer arithmetic from overflowing. docs/events.md lists them for users.

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/time_parser.h"

namespace fleetpulse {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

/// One Kafka message or HTTP body. Streams may be of any length.
inline constexpr std::size_t kMaxMessageBytes = 256 * kMebibyte;
/// One JSON object or CSV row.
inline constexpr std::size_t kMaxRecordBytes = 16 * kMebibyte;
/// A line of text among JSON objects. A longer log line is cut to this length.
inline constexpr std::size_t kMaxLineBytes = kMebibyte;
inline constexpr std::size_t kMaxNesting = 64;
inline constexpr std::size_t kMaxColumns = 4096;
/// Lines in one CSV row, whose quoted cells may hold line breaks.
inline constexpr std::int64_t kMaxRowLines = 200;
/// How many lines, and how much of each, are searched for a format or a CSV header.
inline constexpr std::size_t kMaxHeaderBytes = std::size_t{64} * 1024;
inline constexpr std::size_t kMaxTitleLines = 20;

inline constexpr std::size_t kMaxNameBytes = 1024;
/// `message` and `reason`, which are cut to this length rather than rejected.
inline constexpr std::size_t kMaxTextBytes = 16'384;
/// How much of a rejected record is kept.
inline constexpr std::size_t kMaxRejectedTextBytes = 4096;
/// A job's nodes: how many, and their names' total length.
inline constexpr std::size_t kMaxNodes = 100'000;
inline constexpr std::size_t kMaxNodeNamesBytes = 8 * kMebibyte;
/// The node names in one message or body, since a few bytes of hostlist can stand for very many.
inline constexpr std::size_t kMaxNodesInMessage = 5'000'000;
inline constexpr std::size_t kMaxFeatures = 256;
/// In one `jobs.listed`. A longer list is sent in parts.
inline constexpr std::size_t kMaxListedJobs = 100'000;

inline constexpr double kMaxGpus = 1e7;
inline constexpr std::int64_t kMaxStep = std::int64_t{1} << 53;
/// Low enough to reject meters' "no data" markers, such as 2^47.
inline constexpr double kMaxWatts = 1e11;
/// Of one GPU. These too are below DCGM's "no data" markers.
inline constexpr double kMaxGpuWatts = 1e5;
inline constexpr double kMaxGpuMemoryBytes = 1e13;
inline constexpr double kMaxGpuJoules = 1e14;
/// Leaves room for schedulers that write "unlimited" as 2^32 minutes.
inline constexpr double kMaxTimeLimitSeconds = 1e12;
/// A number that has no limit of its own. The square of this still fits a float.
inline constexpr double kMaxQuantity = 1e18;
inline constexpr double kMaxFeatureMagnitude = 1e30;
/// A reading above this multiple of its own `limit_watts` comes from a faulty meter.
inline constexpr double kMaxLoadOverLimit = 3;

/// A `duration_s`, and the time from `started` or `submitted` to an attempt's end.
inline constexpr Duration kMaxSpan = 5 * 366 * kDay;
inline constexpr double kMaxSpanSeconds = to_seconds(kMaxSpan);
/// How far an event's time may be ahead of its arrival.
inline constexpr Duration kMaxTimeAhead = kDay;

}  // namespace fleetpulse
