#include "coordinator/schedule/tracing.h"

#include "common/base/key.h"
#include "common/codec/keys.h"
#include "coordinator/inventory/configs.h"
#include "coordinator/schedule/gpu_limits.h"
#include "coordinator/strategy/case_results.h"

namespace ksweep {
namespace {

// A function that reads an input on the host is given its values, if it has at most this many.
constexpr std::size_t kMostReadableElements = std::size_t{1} << 20;

Variant with_trace(Variant planned, const Variant& traced) {
  planned.trace_failure = traced.trace_failure;
  if (planned.trace_failure) return planned;
  const std::string toolchain = planned.steps.at(0).program.toolchain;
  planned.steps = traced.steps;
  for (Step& step : planned.steps) step.program.toolchain = step.kind == StepKind::launch ? toolchain : "";
  planned.deterministic &= traced.deterministic;
  std::ranges::copy(traced.notes, std::back_inserter(planned.notes));
  std::ranges::copy(traced.tensors, std::back_inserter(planned.tensors));
  std::ranges::copy(traced.warnings, std::back_inserter(planned.warnings));
  for (const Binding& param : traced.params) set_param(planned.params, param);
  return planned;
}

Mode by_the_host_clock(Mode mode) {
  return mode == Mode::gpu_throughput ? Mode::e2e_throughput : mode == Mode::gpu_latency ? Mode::e2e_latency : mode;
}

}  // namespace

TraceOptions trace_options(const Case& planned, const Capability& device) {
  TraceOptions options{.target = planned.target, .with_configs = planned.autotunes};
  const GpuLimits limits = limits_for(planned.target.gpu_in_tracing(), device);
  options.device_model = device.limits.empty() ? "" : device.description;
  options.device_limits = {{"multiprocessors", amount_of(device.limits, "multiprocessors")},
                           {"shared_bytes", limits.shared_bytes},
                           {"resident_shared_bytes", limits.resident_shared_bytes},
                           {"resident_warps", limits.resident_warps}};
  return options;
}

BuildRequest trace_request(const Variant& variant, TraceOptions options) {
  const Step& call = variant.steps.at(0);
  BuildRequest request{.program = call.program, .launch = {call.launch, variant.tensors}, .trace = std::move(options)};
  for (Tensor& tensor : request.launch.tensors) {
    if (tensor.elements() > kMostReadableElements && tensor.init.kind != InitKind::pointers) tensor.init = {};
    tensor.rtol = 0;
    tensor.atol.reset();
  }
  return request;
}

Variant traced_variant(const Variant& planned, const Built& built) {
  return with_trace(planned, built.trace ? built.trace->variant : Variant{.trace_failure = built.failure});
}

bool Tracing::is_needed(const Case& planned) {
  return !planned.configs.empty() || std::ranges::any_of(planned.variants, &Variant::calls_python);
}

Tracing::Tracing(const Case& planned, CaseRecord& record)
    : planned_(planned),
      record_(record),
      traced_(record.traced.emplace(TracedCase{planned.variants, planned.autotuners, planned.timing.modes})) {
  for (std::size_t i = 0; i < planned.variants.size(); ++i) {
    if (needs_tracing(planned.variants[i])) functions_[i];
  }
}

std::optional<std::uint32_t> Tracing::unfit_step(std::size_t position) const {
  const Variant& variant = traced_.variants[position];
  const std::optional<Failure>& failure = record_.builds[position].failure;
  for (std::uint32_t i = 0; failure && is_refusal_of_config(*failure, planned_.target) && i < variant.steps.size();
       ++i) {
    if (failure->reason.starts_with(in_step(variant, i, ""))) return i;
  }
  return std::nullopt;
}

std::vector<std::pair<std::size_t, TraceOptions>> Tracing::due_traces(const Capability& device) {
  std::vector<std::pair<std::size_t, TraceOptions>> due;
  for (auto& [position, function] : functions_) {
    if (function.is_settled) continue;
    if (function.trace) {
      const auto step = unfit_step(position);
      function.is_settled = !step || function.unfit_steps.size() >= function.trace->configs.size();
      if (function.is_settled) continue;
      function.unfit_steps.push_back(*step);
    }
    due.emplace_back(position, trace_options(planned_, device)).second.unfit_steps = function.unfit_steps;
  }
  return due;
}

const Variant& Tracing::take(std::size_t position, const Built& built) {
  Function& function = functions_.at(position);
  Variant& variant = traced_.variants[position];
  const Digest before = key_of("steps", variant);
  variant = traced_variant(planned_.variants[position], built);
  function.is_settled = !built.trace || (function.trace && key_of("steps", variant) == before);
  function.trace = built.trace;
  return variant;
}

std::size_t Tracing::add_configs() {
  if (std::exchange(has_configs_, true)) return 0;
  std::vector<Point>& points = record_.points = planned_.configs;
  for (const auto& [position, function] : functions_) {
    if (!function.trace) continue;
    for (Point config : function.trace->configs) {
      config.race += traced_.autotuners.size();
      config.variant = with_trace(planned_.variants[position], config.variant);
      points.push_back(std::move(config));
    }
    for (const Autotuner& autotuner : function.trace->autotuners)
      traced_.autotuners.emplace_back(autotuner).variant = position;
    // The variants of a case are timed in the same rounds, and so in the same modes.
    if (function.trace->waits_for_device)
      std::ranges::transform(traced_.modes, traced_.modes.begin(), by_the_host_clock);
  }
  std::set<Mode> seen;
  std::erase_if(traced_.modes, [&](Mode mode) { return !seen.insert(mode).second; });
  name_configs(planned_.variants, traced_.autotuners, points);
  for (Point& point : points) {
    const auto old = std::ranges::find(planned_.previous_configs, point.variant.name, &Variant::name);
    point.variant.previous = old != planned_.previous_configs.end() ? old->previous : std::nullopt;
  }
  record_.builds.resize(planned_.variants.size() + points.size());
  return points.size();
}

void Tracing::replace_unfit_variants() {
  for (std::size_t i = 0; i < planned_.configs.size(); ++i) {
    const Point& point = record_.points[i];
    const Build& build = record_.builds[planned_.variants.size() + i];
    const std::uint32_t position = traced_.autotuners[point.race].variant;
    if (!build.executable || !unfit_step(position)) continue;
    Variant& variant = traced_.variants[position] = point.variant;
    variant.name = planned_.variants[position].name;
    variant.previous = planned_.variants[position].previous;
    variant.notes.push_back(fmt::format("its autotuner's first config does not fit, so it has {}", point.variant.name));
    record_.builds[position] = build;
  }
}

}  // namespace ksweep
