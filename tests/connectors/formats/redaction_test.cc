#include "connectors/formats/native/redaction.h"

#include "connectors/formats/settings.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::vector<std::string> kInputsWithSecrets{
    R"({"kind":"Pod","metadata":{"name":"a","annotations":{"last-applied-configuration":
     "{\"env\":[{\"value\":\"hunter2\"}]}"}},"spec":{"containers":[{"args":["--key","hunter2"],
     "env":[{"name":"HF_TOKEN","value":"hunter2"},{"type":"hunter2"}],
     "resources":{"limits":{"nvidia.com/gpu":"many"}}}]}})",
    R"(apiVersion: v1
kind: Pod
spec:
  containers:
  - env:
    - name: HF_TOKEN
      value: "hunter2"
    command: [sh, hunter2]
    resources: {limits: {amd.com/gpu: x}}
)",
    R"({"jobid":1,"@end":"soon","script":"#!/bin/sh\nA=\"hunter2\" {\"hunter2\"}"})",
    "{\"script\":\"#!/bin/sh\nhunter2\n{\"type\":\"hunter2\"}\n{\"hunter2\" 1}\nhunter2\"}",
    R"({"jobs":[{"job_id":1,"state":{"current":["NEW"]},"submit_line":"sbatch -k hunter2",
        "steps":[{"name":"hunter2"}]}]})",
    "JobID|SubmitLine|State|Start|End|AllocTRES\n1|sh a|hunter2\n2|hunter2|b|NEW|None|None|\n",
    R"({"__REALTIME_TIMESTAMP":"1","_CMDLINE":"run hunter2","MESSAGE":"NVRM: Xid (PCI:0000:3b:00): 79, name=hunter2"})",
    "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, name=hunter2\n",
    R"({"type":"job.started","time":"soon","job":"a","env":"hunter2","features":{"cmd":"hunter2"}})",
    "type,time,job,launch\njob.started,soon,a,hunter2\nexport A=hunter2,hunter2,b,c\n",
    "export HF_TOKEN=hunter2\n"};

TEST(Rejections, HoldNoSecretOfAnyInputHoweverItIsCutOrNamed) {
  for (const std::string format :
       {"auto", "json", "csv", "kubernetes", "sacct", "log", "telegraf"}) {
    const DecodeOptions options = configure(kOptions, {{"format", format}});
    std::string shown;
    for (const std::string& whole : kInputsWithSecrets) {
      for (std::size_t cut = 0; cut < whole.size(); ++cut) {
        for (const std::string& bytes : {whole.substr(0, cut), whole.substr(cut)}) {
          for (const Rejection& each : decode_message(bytes, options).rejections) {
            shown = each.field + each.cause + each.text;
            ASSERT_THAT(shown, Not(HasSubstr("hunter"))) << format << ": " << bytes;
          }
        }
      }
    }
    EXPECT_NE(shown, "");
  }
}

TEST(Rejections, ShowAnEventsOwnFields) {
  const Rejection whole = rejection_of(started("a", R"("gpus":"many","env":{"A":"b"})"));
  EXPECT_EQ(whole.text, R"({"type":"job.started","time":1772359200,"job":"a","gpus":"many"})");
  EXPECT_THAT(whole.cause, HasSubstr(R"(gpus "many")"));
  EXPECT_EQ(rejection_of(R"({"type":"job.started","job":"a","note":"cut sh)").text,
            R"({"type":"job.started","job":"a"})");
  EXPECT_EQ(rejection_of("type,job,note\njob.started,a,b\n").text.find("note"), std::string::npos);
}

TEST(Rejections, OfAnEarlierReleaseAreRedactedOnce) {
  Rejection old{.cause = R"(a value is wrong at or just after "hunter2")",
                .text = R"({"name":"HF_TOKEN","value":"hunter2"})"};
  EXPECT_TRUE(redact(old));
  EXPECT_EQ(old, Rejection{.cause = R"(a value is wrong at or just after "...")"});
  Rejection current = rejection_of(started("a", R"("gpus":"many","user":"A=b")"));
  EXPECT_FALSE(redact(current));
}

}  // namespace
}  // namespace fleetpulse::formats
