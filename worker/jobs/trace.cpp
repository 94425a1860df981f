#include "worker/jobs/trace.h"

#include "common/codec/stored_json.h"
#include "common/codec/wire.h"
#include "common/helper/python_helper.h"
#include "worker/compile/python_compiler.h"

namespace ksweep {
namespace {

// Those that the request gives an `init`, dense, in files that are named after them.
void write_inputs(const BuildRequest& request, InputMaker& inputs, const fs::path& folder) {
  for (const Tensor& tensor : request.launch.tensors) {
    if (tensor.init.kind == InitKind::poison || tensor.init.kind == InitKind::pointers) continue;
    const Pages values(tensor.elements() * size_of(tensor.dtype));
    inputs.make(tensor, 0, Draw::first, values.bytes());
    write_file(folder / tensor.name, {reinterpret_cast<const char*>(values.data()), values.bytes().size()});
  }
}

}  // namespace

Resolution Tracer::trace(const BuildRequest& request, const SourceTree& sources, std::set<std::string>& host_files) {
  const TraceOptions& options = request.trace.value();
  Json arguments = {{"directory", sources.directory().native()},
                    {"file", sources.main_file()},
                    {"entry", request.program.entry},
                    {"launch", to_json(request.launch)},
                    {"target", options.target.architecture()},
                    {"gpu", stand_in_gpu(options)},
                    {"needs_own_kernel", std::ranges::count(request.program.flags, kOwnKernelFlag) > 0},
                    {"with_configs", options.with_configs},
                    {"unfit_steps", options.unfit_steps}};
  if (const std::string gpu = dump(arguments["gpu"]); std::exchange(gpu_, gpu) != gpu) process_.stop();
  const TempDir values(context_.scratch());
  const auto with_values = [&] {
    write_inputs(request, inputs_, values.path());
    arguments["values"] = values.path().native();
    return arguments;
  };
  Helper::Reply reply;
  try {
    if (options.target.is_cpu()) reply = without_gpu_.call("call_step.try_on_cpu", with_values(), timeout_seconds_);
    if (reply.value.is_null() && !reply.timed_out && !reply.is_not_run)
      reply = process_.call("tracer.trace", arguments, timeout_seconds_);
    if (reply.value.contains("needs_values")) reply = process_.call("tracer.trace", with_values(), timeout_seconds_);
  } catch (const InitError& error) {
    return {.failure = Failure{Status::launch_error, error.what()}};
  }
  if (!reply.error.empty()) {
    return {.failure =
                Failure{status_of(reply, Status::compile_error),
                        reply.died ? "while tracing: " + reply.error : reply.error, context_.store_log(reply.log)}};
  }
  try {
    for (const Json& file : reply.value.at("host_files")) host_files.insert(file.get<std::string>());
    return {.is_incomplete = reply.value.at("is_incomplete"), .trace = store(reply.value, request)};
  } catch (const Json::exception&) {
    process_.stop();
    without_gpu_.stop();
    return {.failure =
                Failure{Status::compile_error, "while tracing: it wrote to a file descriptor that it did not open"}};
  }
}

// The tool names a kernel's manifest by the hash of its copy, and leaves that of the function's own call out.
Trace Tracer::store(const Json& traced, const BuildRequest& request) {
  Trace trace{from_json<Variant>(traced.at("variant")), from_json<std::vector<Autotuner>>(traced.at("autotuners")),
              from_json<std::vector<Point>>(traced.at("configs")), traced.at("waits_for_device")};
  const auto put = [&](std::string_view text) { return trace.blobs.emplace_back(context_.blobs().put(text)); };
  for (const Json& log : traced.at("logs")) put(log.get<std::string>());
  std::map<Digest, Digest> manifests = {{{}, request.program.manifest}};
  // The extensions that it has built travel with its sources.
  if (const Json& extensions = traced.at("extensions"); !extensions.empty()) {
    auto sources = decode<Manifest>(context_.blobs().read(request.program.manifest));
    for (const Json& name : extensions) {
      const fs::path path = fs::path("ksweep-extensions") / fs::path(name.get<std::string>()).filename();
      sources.files.push_back({path, put(read_file(context_.scratch() / path))});
    }
    manifests[{}] = put(encode(sources));
  }
  for (const Json& kernel : traced.at("kernels")) {
    const Digest copy = put(kernel.at("copy").get<std::string>());
    manifests[copy] =
        put(encode(Manifest{{{"kernel.copy", put(kernel.at("identity").get<std::string>())}, {"copy.json", copy}}}));
  }
  const auto name_manifests = [&](Variant& variant) {
    if (variant.trace_failure && variant.trace_failure->status == Status::ok)
      variant.trace_failure = {Status::compile_error, "while tracing: it has changed ksweep's answer"};
    for (Step& step : variant.steps) {
      if (step.kind == StepKind::launch) step.program.manifest = manifests.at(step.program.manifest);
    }
  };
  name_manifests(trace.variant);
  for (Point& config : trace.configs) name_manifests(config.variant);
  return trace;
}

}  // namespace ksweep
