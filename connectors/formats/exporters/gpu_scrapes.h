#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "connectors/formats/exporters/gpu_series.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Leaves out the scrapes of GPUs' Xid gauges that change nothing, which are nearly all. Only for a
/// reader that sees all series of each scrape together, and in time order: from a part of a scrape,
/// an old code would seem to vanish and come back as a new fault.
class XidChanges {
 public:
  /// Whether to send a scrape with these sorted codes. One an hour is, to show that the feed lives.
  bool admit(const std::string& node, const std::string& gpu, Time time,
             const std::vector<double>& codes);

 private:
  struct Sent {
    Time time = kDistantPast;
    std::vector<double> codes;
  };
  std::map<std::pair<std::string, std::string>, Sent> last_;
};

/// Gathers exporters' series, and joins what they say of one GPU at one time into one `gpu.sample`.
/// The Xid gauge becomes `gpu.last_xid`, in which the fold finds the changes.
class GpuScrapes {
 public:
  /// Takes the `samples` of the series that has the name and labels of `series`. If that is no
  /// exporter's, it reports nothing and returns false.
  bool add(const Metric& series, std::span<const Sample> samples, Output& output);

  /// How many samples wait to be sent.
  std::size_t size() const { return size_; }

  /// Sends and forgets all that was added. `changes` may be null.
  void send(Output& output, XidChanges* changes = nullptr);

 private:
  struct Name {
    std::string node;
    std::string index;
    std::string address;

    auto operator<=>(const Name&) const = default;
  };
  struct Point {
    Time time;
    double value = 0;
    std::uint32_t user = 0;  ///< A position in `Gpu::users`.
    GpuQuantity quantity = GpuQuantity::kUtil;
  };
  struct Gpu {
    std::string hardware;
    std::vector<GpuUser> users;
    std::vector<Point> points;
  };

  static void send_sample(const Name& name, const Gpu& gpu, std::span<const Point> scrape,
                          Output& output);
  static void send_xids(const Name& name, std::span<const Point> scrape, Output& output,
                        XidChanges* changes);

  std::map<Name, Gpu> gpus_;
  std::size_t size_ = 0;
};

}  // namespace fleetpulse::formats
