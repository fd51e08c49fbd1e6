// GPU exporters' series, as text and by remote write.

#include <snappy.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "connectors/formats/prometheus/remote_write.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

/// Each of `series`, with `labels` in place of its `{}`.
std::string exposed(const std::string& labels, std::initializer_list<std::string> series) {
  std::string text;
  for (std::string line : series) {
    text += line.replace(line.find("{}") + 1, 0, labels) + " 1772359200000\n";
  }
  return text;
}

std::vector<Event> gpu_sample(const std::string& fields) {
  return decode(R"({"type":"gpu.sample","time":1772359200,"node":"n","gpu":"3",)" + fields + "}")
      .events;
}

std::vector<Event> samples_in(const std::string& text) {
  Decoded decoded = decode(text);
  EXPECT_THAT(decoded.rejections, testing::IsEmpty()) << text;
  std::erase_if(decoded.events,
                [](const Event& event) { return std::holds_alternative<NodeEvent>(event.body); });
  return decoded.events;
}

const std::string kNvidia = R"(Hostname="n",gpu="3")";
const std::string kAmd = R"(hostname="n",gpu_id="3")";

TEST(Exporters, OneScrapeOfAGpuIsOneSampleInTheEventsUnits) {
  EXPECT_EQ(samples_in(exposed(
                kNvidia, {"DCGM_FI_DEV_GPU_UTIL{} 57", "DCGM_FI_PROF_SM_ACTIVE{} 0.5",
                          "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{} 0.25", "DCGM_FI_DEV_FB_USED{} 1024",
                          "DCGM_FI_DEV_POWER_USAGE{} 300.5",
                          "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{} 4335301032"})),
            gpu_sample(R"("util":0.57,"sm_active":0.5,"tensor_active":0.25,"watts":300.5,
                "memory_bytes":1073741824,"energy_joules":4335301.032)"));
  EXPECT_EQ(samples_in(exposed(kAmd, {"amd_gpu_gfx_activity{} 57", "gpu_used_vram{} 1024",
                                      "gpu_package_power{} 640", "gpu_average_package_power{} 0",
                                      "gpu_energy_consumed{} 1.5e+15"})),
            gpu_sample(R"("util":0.57,"watts":640,"memory_bytes":1073741824,"energy_joules":1.5e9)"));
}

TEST(Exporters, MarkersForNoDataAreGaps) {
  EXPECT_THAT(samples_in(exposed(kNvidia, {"DCGM_FI_DEV_GPU_UTIL{} 2147483634",
                                           "DCGM_FI_DEV_POWER_USAGE{} 140737488355328",
                                           "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{} 9.2233720e18",
                                           "DCGM_FI_PROF_SM_ACTIVE{} NaN", "DCGM_FI_DEV_FB_USED{} +Inf"}) +
                         exposed(kAmd, {"gpu_gfx_activity{} 65535", "gpu_power_usage{} 65535"})),
              testing::IsEmpty());
}

TEST(Exporters, LabelsNameTheJobOrPodButNeverTheScrapeOrTheExporter) {
  for (const auto& [labels, fields] : std::vector<std::pair<std::string, std::string>>{
           {R"(job="dcgm",hpc_job="12")", R"(,"job":"12")"},
           {R"(namespace="ml",pod="a-0")", R"(,"pod":"a-0")"},
           {R"(pod_namespace="ml",pod_name="a-0")", R"(,"pod":"a-0")"},
           {R"(namespace="gpu",pod="x",exported_namespace="ml",exported_pod="a-0")",
            R"(,"pod":"a-0")"},
           {R"(job="dcgm",namespace="gpu",pod="nvidia-dcgm-exporter-x7")", ""},
           {R"(namespace="",pod="",modelName="H100")", R"(,"hardware":"H100")"}}) {
    EXPECT_EQ(samples_in(exposed(R"(instance="n:9400",gpu="3",)" + labels,
                                 {"DCGM_FI_DEV_GPU_UTIL{} 50"})),
              gpu_sample(R"("util":0.5)" + fields));
  }
}

TEST(Exporters, AGpuThatIsSharedOrPartitionedIsNoOneJobs) {
  const auto of_job = [](const std::string& job) {
    return exposed(kNvidia + ",hpc_job=\"" + job + '"', {"DCGM_FI_DEV_GPU_UTIL{} 50"});
  };
  EXPECT_EQ(samples_in(of_job("1") + of_job("2")), gpu_sample(R"("util":0.5)"));
  EXPECT_EQ(samples_in(exposed(kNvidia + R"(,GPU_I_ID="7",hpc_job="1")",
                               {"DCGM_FI_PROF_SM_ACTIVE{} 1", "DCGM_FI_DEV_POWER_USAGE{} 200"})),
            gpu_sample(R"("watts":200)"));
  const std::string split = kAmd + R"(,gpu_compute_partition_type="cpx",job_id="1",gpu_partition_id=)";
  EXPECT_EQ(samples_in(exposed(split + "\"0\"", {"gpu_gfx_activity{} 50"}) +
                       exposed(split + "\"1\"", {"gpu_gfx_activity{} 90"})),
            gpu_sample(R"("util":0.5)"));
}

TEST(Exporters, TextMayHaveEscapesBlanksExemplarsAndNoTimestamp) {
  const Decoded decoded = decode(
      "DCGM_FI_DEV_POWER_USAGE { gpu = \"3\" , note=\"a \\\"#}\\\\\", Hostname=\"n\", }\t2e2 "
      "# {trace=\"7\"} 1\r\n# EOF",
      {.arrival = kMorning});
  EXPECT_EQ(decoded.events, gpu_sample(R"("watts":200)"));
  EXPECT_THAT(decoded.rejections, testing::IsEmpty());
}

TEST(Exporters, ABadLineIsRejectedAlone) {
  const std::string sound = exposed(kNvidia, {"DCGM_FI_DEV_POWER_USAGE{} 200"});
  for (const std::string line : {"a_b{c=\"d} 1", "a_b{c=d} 1", "a_b", "a_b 1,5", "a_b 1 noon"}) {
    const Decoded decoded = decode(std::string{sound}.append(line).append("\n").append(sound));
    EXPECT_EQ(decoded.events, gpu_sample(R"("watts":200)")) << line;
    ASSERT_EQ(decoded.rejections.size(), 1) << line;
    EXPECT_EQ(decoded.rejections[0].line, 2);
  }
}

/// A request with one sample of 200 W, before it is packed.
std::string write_request(WriteProtocol protocol) {
  const std::vector<std::string> symbols{"",  "__name__", "DCGM_FI_DEV_POWER_USAGE", "Hostname", "n",
                                         "gpu", "3"};
  const std::vector<std::uint32_t> references{1, 2, 3, 4, 5, 6};
  const bool is_version_2 = protocol == WriteProtocol::kVersion2;
  std::string bytes;
  protozero::pbf_writer request{bytes};
  for (std::size_t index = 0; is_version_2 && index < symbols.size(); ++index) {
    request.add_string(4, symbols[index]);
  }
  {
    protozero::pbf_writer series{request, is_version_2 ? 5U : 1U};
    if (is_version_2) {
      series.add_packed_uint32(1, references.begin(), references.end());
    }
    for (std::size_t index = 1; !is_version_2 && index < symbols.size(); index += 2) {
      protozero::pbf_writer label{series, 1};
      label.add_string(1, symbols[index]);
      label.add_string(2, symbols[index + 1]);
    }
    protozero::pbf_writer sample{series, 2};
    sample.add_double(1, 200);
    sample.add_int64(2, kMorning.time_since_epoch().count());
  }
  return bytes;
}

Decoded written(const std::string& request, WriteProtocol protocol) {
  std::string body;
  snappy::Compress(request.data(), request.size(), &body);
  Decoded decoded;
  read_remote_write(body, protocol, kOptions, decoded);
  return decoded;
}

TEST(RemoteWrite, BothVersionsAreReadAndDamageIsOnlyEverRefused) {
  std::mt19937 random{1};
  for (const WriteProtocol protocol : {WriteProtocol::kVersion1, WriteProtocol::kVersion2}) {
    const std::string request = write_request(protocol);
    EXPECT_EQ(written(request, protocol).events, gpu_sample(R"("watts":200)"));
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
      std::string damaged = request;
      const std::size_t at = random() % damaged.size();
      damaged[at] = static_cast<char>(random());
      try {
        EXPECT_LE(written(damaged, protocol).events.size(), 1);
      } catch (const BadWriteRequest&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 100);
  }
}

}  // namespace
}  // namespace fleetpulse::formats
