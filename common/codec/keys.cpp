// Each function names all members of its struct first, so that a new member is a compile error here until somebody has
// decided whether it belongs in the key.
#include "common/codec/keys.h"

#include "common/base/key.h"
#include "common/codec/stored_json.h"

namespace ksweep {

#define KSWEEP_KEY_FIELDS(Type) void append_to_key(std::string& key, const Type& value)

KSWEEP_KEY_FIELDS(Target) { append_to_key(key, value.text()); }

void append_to_key(std::string& key, Language language) { append_to_key(key, traits_of(language).number); }

KSWEEP_KEY_FIELDS(Binding) {
  const auto& [name, bound] = value;
  append_all(key, name, bound);
}

KSWEEP_KEY_FIELDS(Init) {
  const auto& [kind, low, high, expr, names, file, pointers, sources] = value;
  append_all(key, kind, low, high, expr, names, file, pointers);
  if (kind == InitKind::function) append_all(key, sources);
}

KSWEEP_KEY_FIELDS(Tensor) {
  const auto& [name, dtype, shape, strides, access, init, rtol, atol, offset] = value;
  append_all(key, name, dtype, shape, strides, access, init, rtol, atol, offset);
}

KSWEEP_KEY_FIELDS(View) {
  const auto& [offset, shape, strides] = value;
  append_all(key, offset, shape, strides);
}

KSWEEP_KEY_FIELDS(Arg) {
  const auto& [name, kind, tensor, dtype, passed, parent, block_shape, view] = value;
  append_all(key, name, kind, tensor, dtype, passed, parent, block_shape, view);
}

KSWEEP_KEY_FIELDS(Launch) {
  const auto& [args, grid, block, shared_bytes, num_warps, num_stages, is_cooperative] = value;
  append_all(key, args, grid, block, shared_bytes, num_warps, num_stages, is_cooperative);
}

KSWEEP_KEY_FIELDS(LaunchWithTensors) { append_all(key, value.tensors, static_cast<const Launch&>(value)); }

KSWEEP_KEY_FIELDS(Program) {
  const auto& [language, manifest, entry, flags, toolchain] = value;
  append_all(key, language, manifest, entry, flags);
  if (!toolchain.empty()) append_all(key, toolchain);
}

KSWEEP_KEY_FIELDS(Step) {
  const auto& [kind, program, launch, params] = value;
  append_all(key, kind, program, launch);
}

KSWEEP_KEY_FIELDS(TritonParameter) {
  const auto& [name, type, fixed] = value;
  append_all(key, name, type, fixed);
}

KSWEEP_KEY_FIELDS(TensorMapInfo) {
  const auto& [is_tensor_map, is_supported, swizzle, element_type, element_bytes, block_shape, is_padded_fp4] = value;
  append_all(key, is_tensor_map, is_supported, swizzle, element_type, element_bytes, block_shape, is_padded_fp4);
}

KSWEEP_KEY_FIELDS(TritonInfo) {
  const auto& [names, parameters, warps, stages, ctas, warp_size, shared, tensor_memory, is_cooperative, starts_early,
               scratch, needs_profiler, tensor_maps, lacks_profiler_scratch, more_descriptor_flags] =
      value;  // the last two follow from the object
  append_all(key, names, parameters, warps, stages, ctas, warp_size, shared, tensor_memory, is_cooperative,
             starts_early, scratch, needs_profiler, tensor_maps);
}

KSWEEP_KEY_FIELDS(ExecutableStep) {
  const auto& [kind, launch, object, symbol, info, instruction_set, sources, toolchain] = value;
  const auto& [triton, parameter_kinds, flags, is_python_call] = info;  // the last follows from the object
  append_all(key, kind, launch, object, symbol, triton, parameter_kinds, flags, instruction_set, sources);
  if (!toolchain.empty()) append_all(key, toolchain);
}

KSWEEP_KEY_FIELDS(Executable) {
  const auto& [tensors, steps] = value;
  append_all(key, tensors, steps);
}

KSWEEP_KEY_FIELDS(Need) {
  const auto& [language, target, is_on_device_host, toolchain] = value;
  append_all(key, language, target, is_on_device_host);
  if (!toolchain.empty()) append_all(key, toolchain);
}

KSWEEP_KEY_FIELDS(Capability) {
  const auto& [need, identity, description, instruction_set, gpus, limits] = value;
  append_all(key, need, identity, description, instruction_set, gpus);
}

KSWEEP_KEY_FIELDS(Requirement) {
  const auto& [pins, labels, memory] = value;
  append_all(key, pins, labels, memory);
}

KSWEEP_KEY_FIELDS(BuildRequest) {
  const auto& [program, launch, threads, trace] = value;
  append_all(key, program, launch, threads);
  if (!trace) return;
  const auto& [target, device_model, device_limits, with_configs, unfit_steps] = *trace;
  append_all(key, target, device_model, json_text(device_limits), with_configs, unfit_steps);
}

KSWEEP_KEY_FIELDS(CompileUnit) {
  const auto& [toolchain, program, specialization] = value;
  append_all(key, toolchain, program, specialization);
}

KSWEEP_KEY_FIELDS(ResolveJob) {
  const auto& [toolchain, requests, timeout_seconds, is_confined] = value;
  append_all(key, toolchain, requests, timeout_seconds);
  if (is_confined) append_all(key, is_confined);
}

KSWEEP_KEY_FIELDS(Scan) {
  const auto& [name, command, manifest, timeout_seconds] = value;
  append_all(key, name, command, manifest, timeout_seconds);
}

KSWEEP_KEY_FIELDS(ScanJob) {
  const auto& [scan, object, extension, is_confined] = value;
  append_all(key, scan, object, extension);
  if (is_confined) append_all(key, is_confined);
}

KSWEEP_KEY_FIELDS(Timing) {
  const auto& [min_effect, rounds, max_rounds, max_seconds, samples, warmup_ms, batch_ms, modes, cache, threads] =
      value;
  append_all(key, min_effect, rounds, max_rounds, max_seconds, samples, warmup_ms, batch_ms, modes, cache, threads);
}

KSWEEP_KEY_FIELDS(HeatVariant) {
  const auto& [executable, build_key, deterministic] = value;
  append_all(key, executable, deterministic);
}

KSWEEP_KEY_FIELDS(ReferenceProgram) {
  const auto& [program, object, launch] = value;
  append_all(key, program, object, launch);
}

KSWEEP_KEY_FIELDS(HeatJob) {
  const auto& [device, variants, baseline, reference, reference_program, same_bits, seed, until, timing,
               timeout_seconds, repeat, strict, confirms_all, reference_timeout_seconds, counterparts, is_confined,
               to_sanitize] = value;
  append_all(key, device, variants, baseline, reference, reference_program, same_bits, seed, until, timing,
             timeout_seconds, repeat, strict, confirms_all, reference_timeout_seconds);
  if (!counterparts.empty()) append_all(key, counterparts);
  if (is_confined || !to_sanitize.empty()) append_all(key, is_confined);
  for (const VariantSources& sources : to_sanitize) append_all(key, sources.steps);
}

KSWEEP_KEY_FIELDS(Variant) {
  const auto& [name, tensors, steps, params, deterministic, bytes, flops, previous, warnings, notes, trace_failure,
               counterpart] = value;
  append_all(key, name, tensors, steps, deterministic, bytes, flops);
  if (trace_failure) append_all(key, trace_failure->reason);
}

KSWEEP_KEY_FIELDS(Axis) {
  const auto& [name, values] = value;
  append_all(key, name, values);
}

// A template has no field that is only for the report, so its stored form serves.
KSWEEP_KEY_FIELDS(Tuning) {
  const auto& [axes, point_template, candidates, points, searched, is_kept, best, previous, starts, rules_version] =
      value;
  append_all(key, axes, json_text(point_template), candidates, points, searched, is_kept);
}

KSWEEP_KEY_FIELDS(Case) {
  const auto& [model, spec, kernel, scenario, target, origin, variants, baseline, reference, reference_program,
               reference_args, same_bits, timeout_seconds, until, timing, scans, tuning, is_gated, strict,
               reference_uses, checks_version, autotunes, autotuners, configs, previous_configs, stops_at_fit,
               compile_timeout_seconds, reference_timeout_seconds, omits_stages, is_bisecting, sandbox, sanitize] =
      value;
  append_all(key, model, spec, kernel, scenario, target, origin, variants, baseline, reference, reference_program,
             reference_args, same_bits, timeout_seconds, until, timing, scans, tuning, is_gated, strict);
  if (stops_at_fit || compile_timeout_seconds > 0 || reference_timeout_seconds > 0)
    append_all(key, stops_at_fit, compile_timeout_seconds, reference_timeout_seconds);
  if (omits_stages || is_bisecting) append_all(key, omits_stages, is_bisecting);
  if (sandbox || sanitize) append_all(key, "checks", sandbox, sanitize);
  for (const Point& config : configs) append_all(key, config.race, config.variant);
}

KSWEEP_KEY_FIELDS(FreeForm) {
  const auto& [kind, name, scalar, items] = value;
  append_all(key, kind, name, scalar, items);
}

KSWEEP_KEY_FIELDS(Model) {
  const auto& [name, inventory, asset_version, consan, fpsan, origin] = value;
  append_all(key, name, inventory, asset_version, consan, fpsan, origin);
}

KSWEEP_KEY_FIELDS(Plan) {
  const auto& [models, seed, pairs, cases, results, batches, batch_starts, groups, against, cases_key] = value;
  append_all(key, models, seed, against, cases_key);
}

#undef KSWEEP_KEY_FIELDS

}  // namespace ksweep
