#include "models/reliability/xid_table.h"

#include <algorithm>
#include <array>

namespace fleetpulse::reliability {
namespace {

using enum FaultCategory;
constexpr Severity kFatal = Severity::kFatal;
constexpr Severity kWarning = Severity::kWarning;
constexpr FaultKind kUsersBug{kApplication, Severity::kApplication};
constexpr FaultKind kContained{kMemory, kFatal, RecoveryAction::kRestartJob};

struct XidRange {
  std::int64_t first;
  std::int64_t last;
  FaultKind kind;
};

constexpr XidRange kNvlink5{144, 150, {kNvlink, kFatal}};

// Fatal where the hardware or its firmware stops the job. Codes that only follow from another
// (45, 154) are warnings, so that the blame goes to the first.
constexpr auto kXids = std::to_array<XidRange>({
    {8, 8, kUsersBug},                // a channel stopped making progress
    {11, 11, kUsersBug},              // bad command stream
    {13, 13, kUsersBug},              // compute engine exception
    {25, 25, kUsersBug},              // bad command stream
    {31, 32, kUsersBug},              // page fault; bad command stream
    {37, 38, {kDriver, kWarning}},    // firmware error
    {39, 41, {kGpu, kWarning}},       // copy engine error
    {43, 43, kUsersBug},              // a channel stopped after a software fault
    {44, 45, {kDriver, kWarning}},    // context switch error; channels torn down
    {46, 46, {kGpu, kFatal}},         // stopped processing
    {48, 48, {kMemory, kFatal}},      // double-bit ECC error
    {54, 54, {kPower, kFatal}},       // auxiliary power missing
    {60, 60, {kGpu, kWarning}},       // video engine error
    {62, 62, {kGpu, kFatal}},         // microcontroller halted
    {63, 63, {kMemory, kWarning}},    // row remapped
    {64, 64, {kMemory, kFatal}},      // row remapping failed
    {66, 67, {kDriver, kWarning}},    // driver access error
    {68, 68, {kGpu, kWarning}},       // video engine error
    {69, 69, kUsersBug},              // engine class error
    {70, 72, {kGpu, kWarning}},       // copy engine error
    {74, 74, {kNvlink, kFatal}},      // NVLink error
    {75, 77, {kGpu, kWarning}},       // copy engine error
    {78, 78, {kDriver, kWarning}},    // vGPU start error
    {79, 79, {kPcie, kFatal}},        // fell off the bus
    {80, 80, kUsersBug},              // corrupt data sent to the GPU
    {82, 86, {kGpu, kWarning}},       // media or copy engine error
    {88, 89, {kGpu, kWarning}},       // video engine error
    {92, 92, {kMemory, kWarning}},    // high single-bit ECC rate
    {93, 93, {kGpu, kWarning}},       // InfoROM wear
    {94, 94, kContained},             // contained memory error
    {95, 95, {kMemory, kFatal}},      // uncontained memory error
    {96, 105, {kGpu, kWarning}},      // media engine error
    {109, 110, {kGpu, kFatal}},       // context switch timeout; security fault
    {119, 120, {kDriver, kFatal}},    // GSP firmware timeout and error
    {121, 121, {kNvlink, kWarning}},  // chip-to-chip link error
    {126, 135, {kGpu, kWarning}},     // copy engine error
    {136, 136, {kNvlink, kFatal}},    // link training failed
    {137, 137, kUsersBug},            // NVLink privilege error
    {139, 139, {kGpu, kWarning}},     // optical flow engine error
    {140, 140, {kMemory, kFatal}},    // unrecovered ECC error
    {141, 141, kUsersBug},            // CUDA fast path error
    {143, 143, {kGpu, kFatal}},       // initialisation failed
    kNvlink5,                         // NVLink5 error
    {151, 151, {kDriver, kFatal}},    // key rotation error
    {154, 154, {kDriver, kWarning}},  // the recovery action changed
    {155, 155, {kNvlink, kFatal}},    // software-defined NVLink error
    {156, 156, {kGpu, kFatal}},       // resource retired
    {157, 157, {kGpu, kWarning}},     // resource retirement failed
    {158, 158, {kGpu, kFatal}},       // fatal timeout
    {160, 161, {kMemory, kWarning}},  // memory channel retired, or that failed
    {162, 165, {kPower, kWarning}},   // power smoothing state and wear
    {166, 166, {kNvlink, kWarning}},  // encrypted traffic on a link that is not set up for it
    {167, 167, {kPcie, kFatal}},      // fatal timeout
    {168, 168, {kMemory, kWarning}},  // reduced capacity
    {169, 169, {kGpu, kFatal}},       // security microcontroller halted
    {170, 170, {kNvlink, kWarning}},  // secure NVLink error
    {171, 172, {kMemory, kFatal}},    // detail of a double-bit ECC error
    {173, 173, {kNvlink, kFatal}},    // chip-to-chip link failed
    {176, 176, {kPcie, kWarning}},    // high rate of corrected errors
    {182, 182, {kPcie, kFatal}},      // a reset failed
});

FaultKind kind_of_xid(std::int64_t xid, NodeEventType source, const Rules& rules) {
  const auto* const range = std::ranges::lower_bound(kXids, xid, {}, &XidRange::last);
  FaultKind kind =
      range != kXids.end() && range->first <= xid ? range->kind : FaultKind{kOther, kWarning};
  // Only its log line says whether an NVLink5 error is fatal, and a gauge must not overrule that.
  if (source == NodeEventType::kLastXid && xid >= kNvlink5.first && xid <= kNvlink5.last) {
    kind.severity = kWarning;
  }
  if (const auto own = rules.xids.find(xid); own != rules.xids.end()) {
    kind.category = own->second.category.value_or(kind.category);
    kind.severity = own->second.severity.value_or(kind.severity);
    kind.action = own->second.recovery_action.value_or(kind.action);
  }
  return kind;
}

}  // namespace

FaultKind classify(const NodeEvent& fault, const Rules& rules) {
  const FaultKind usual = fault.xid ? kind_of_xid(*fault.xid, fault.type, rules) : FaultKind{};
  return {fault.category.value_or(usual.category), fault.severity.value_or(usual.severity),
          usual.action};
}

}  // namespace fleetpulse::reliability
