// The calls of a variant under `--sanitize`.
#include <fmt/format.h>

#include <set>

#include "common/base/text.h"
#include "worker/measure/variant_run.h"

namespace ksweep {

void VariantRun::sanitize(const std::string& device_uuid) {
  if (job_.to_sanitize.empty() || job_.to_sanitize.at(variant_).steps.empty()) return;
  // A race or a stray read may be the cause of a wrong output.
  const std::optional<Failure> earlier = evidence_.failure;
  if (earlier && earlier->status != Status::wrong_output && earlier->status != Status::nondeterministic) return;
  evidence_.failure.reset();
  if (job_.device.need.target.is_interpreter()) {
    sanitize_in_interpreter(/*is_right=*/!earlier);
  } else {
    SanitizerCall call{.variant = variant_, .device_uuid = device_uuid};
    for (const std::size_t buffer : buffers_) {
      const BufferImage& image = workspace_.images()[buffer];
      call.buffers.push_back({image.spec(), image.bytes(), image.guards(), image.poison_word()});
    }
    const auto [failure, coverage] = host_.sanitize(call);
    evidence_.failure = failure;
    if (coverage) note(*coverage);
  }
  if (!alive() &&
      (evidence_.failure->status == Status::data_race || evidence_.failure->status == Status::out_of_bounds)) {
    rounding_.reset();
    fault_pattern_.reset();
  } else if (earlier) {
    evidence_.failure = earlier;
  }
}

// Each pass gives the lanes of a masked load without `other` another value, and no output may change with it.
void VariantRun::sanitize_in_interpreter(bool is_right) {
  constexpr std::string_view kMention = "masked load without other: ";  // as in common/python/interpreter_sanitizer.py
  std::set<std::string> places;
  for (std::uint32_t pass = 1; pass == 1 || (pass <= 3 && !places.empty()); ++pass) {
    occasion_ = "";
    if (!run(Instance::temporary, FillPattern::nan, {.sanitizer_pass = pass}, job_.timeout_seconds)) return;
    inspect_memory();
    const std::string output = instances_[Instance::temporary]->take_output();
    for (const std::string_view line : split(output, "\n")) {
      if (line.starts_with(kMention)) places.insert(one_line(line.substr(kMention.size())));
    }
    if (!is_right || !alive() || places.empty()) break;
    const CheckResult& checked = checker_.check();
    if (checked.output_sha256 == output_sha256_ || (!evidence_.variant.deterministic && !checked.mismatch)) continue;
    fail(Status::wrong_output,
         one_line(fmt::format("a value that was loaded under a mask with no `other` ({}) reaches `{}`",
                              fmt::join(places, ", "), output_differing_from(checked.outputs))));
    break;
  }
  instances_.erase(Instance::temporary);
  note(Variation::sanitized);
}

}  // namespace ksweep
