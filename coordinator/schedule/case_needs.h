// What a case asks of workers, and how their answers make up its variants. Audits use the same rules.
#pragma once

#include "common/model/records.h"

namespace ksweep {

// The toolchain that builds a program for a case's target.
Need toolchain_need(const Program& program, const Target& target);
// The toolchain that builds or runs the oracle or check of a case on that target.
Need reference_need(Language language, const Target& target);
// The toolchain that builds a launch. A Python function that is called needs one beside the device.
Need need_of_step(const Step& step, const Case& planned);
// The device on whose host the need must be met; the need itself if any host will do.
Need host_of(const Need& need);

// With only what can matter to the compiler, so that equal requests are resolved once.
BuildRequest build_request(const Variant& variant, std::size_t step, const Timing& timing);

// The case's oracle or check as a variant of one launch, which has the baseline's tensors.
Variant reference_as_variant(const Case& planned);

// A step's launch as an executable holds it, before the compiler's scratch: without constexprs, unless it is
// interpreted.
Launch launch_to_run(Launch launch, const Target& target);

// What came of one launch's build request.
struct Built {
  std::optional<Failure> failure;
  StepBuild build;  // without what `compiled` has
  Compiled compiled;
  std::string instruction_set;
  std::optional<Trace> trace;
};

// Puts a variant together from the builds of its steps. That of a fill or a copy is empty. `target` is the one that the
// toolchains built for.
Build assemble(const Variant& variant, std::vector<Built> steps, const Target& target);

}  // namespace ksweep
