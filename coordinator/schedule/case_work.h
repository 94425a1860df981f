// What a case asks of workers. Audits use the same rules.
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

// Equal for heats that do the same, however their objects came about.
Digest heat_key(HeatJob job);

}  // namespace ksweep
