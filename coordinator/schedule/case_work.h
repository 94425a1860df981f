// What a case asks of workers, and what their answers mean for its results. Reports and audits use the same rules.
#pragma once

#include "common/records.h"

namespace ksweep {

// Equal for cases that need the same of a worker.
Digest strand_of(const Case& planned);

// What builds a language for a case's target. Code for a CPU is built on the kind of host that runs it.
Need toolchain_need(Language language, const std::string& target);

// What builds or runs the judge of a case on that target, which the device's own host must have.
Need judge_need(Language language, const std::string& target);
// The device on whose host the need must be met; the need itself if any host will do.
Need host_of(const Need& need);

// With only what can matter to the compiler, so that equal requests are resolved once.
BuildRequest build_request(const Program& program, const Launch& launch, const Timing& timing);

// Adds the descriptor for a launch to the build of an object, or a failure if the object lacks the entry.
void describe(Build& build, const Compiled& compiled, const Program& program, const Launch& launch,
              const Capability& toolchain);

// The launch as a descriptor holds it, before the compiler's scratch: without constexprs, unless it is interpreted.
Launch described_launch(Launch launch, std::string_view target);

// Without its device, judge and seed.
HeatJob heat_of(const Case& planned, const std::vector<Build>& builds);
// Equal for heats that do the same, however their objects came about.
Digest heat_key(HeatJob job);

// The position of a variant's entrant. Throws Error if the heat has none for it.
std::uint32_t entrant_of(const Variant& variant, const Descriptor& descriptor, const HeatEvidence& evidence);

// Nothing if the object passed the scan.
std::optional<Failure> failure_of(const Scan& scan, const Scanned& scanned);
// Nothing if the variant's result is ok. `evidence` is null where there was no heat.
std::optional<Failure> failure_of(const Case& planned, const CaseRecord& record, const HeatEvidence* evidence,
                                  std::size_t variant);

}  // namespace ksweep
