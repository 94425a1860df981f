#include "worker/host/python_helper.h"

#include <algorithm>

#include "common/text.h"

namespace ksweep {
namespace {

constexpr double kStartSeconds = 300;

constexpr std::pair<std::string_view, std::string_view> kFiles[] = {
#include "python_files.inc"
};

// Triton and torch read dozens of settings from the environment. None may reach them, as no key would cover it.
std::vector<std::string> compiler_environment() {
  constexpr std::string_view kKept[] = {"PATH=", "HOME=", "LD_LIBRARY_PATH=", "PYTHONPATH=", "PYTHONHOME="};
  std::vector<std::string> variables = current_environment();
  std::erase_if(variables, [&](const std::string& variable) {
    return std::ranges::none_of(kKept, [&](std::string_view name) { return variable.starts_with(name); });
  });
  return variables;
}

}  // namespace

Digest python_tools_sha256() {
  Hasher hasher;
  for (const auto& [name, text] : kFiles) hasher.update(sha256(text).view());
  return hasher.finish();
}

PythonHelper::PythonHelper(std::string tool, WorkerSettings settings, fs::path scratch)
    : tool_(std::move(tool)), settings_(std::move(settings)), scratch_(std::move(scratch)) {}

void PythonHelper::start() {
  const fs::path package = scratch_ / "ksweep_tools";
  if (fs::create_directory(package)) {
    for (const auto& [name, text] : kFiles) write_file(package / name, text);
  }
  std::vector<std::string> environment = tool_ == "numpy" ? current_environment() : compiler_environment();
  environment.insert(environment.begin(), {"PYTHONHASHSEED=0", "PYTHONUTF8=1", "TMPDIR=" + scratch_.native(),
                                           "CXX=" + std::string(split(settings_.cxx, " ").back())});
  auto process =
      std::make_unique<Process>(ProcessOptions{.command = {settings_.python, "-u", "-m", "ksweep_tools", tool_},
                                               .directory = scratch_,
                                               .environment = environment,
                                               .memory_limit = settings_.memory_limit});
  const bool ready = process->receive(kStartSeconds).has_value();
  const std::string output = process->take_output();
  if (!ready) {
    const auto lines = split(output, "\n");
    throw Error("{} cannot start its {} tool: {}", settings_.python, tool_,
                lines.empty() ? "it " + process->ending() : one_line(lines.back()));
  }
  process_ = std::move(process);
}

PythonHelper::Reply PythonHelper::call(const std::string& function, const Json& arguments, double timeout_seconds) {
  const bool fresh = !process_;
  if (fresh) start();
  process_->send(dump({{"function", function}, {"arguments", arguments}}));
  const auto frame = process_->receive(timeout_seconds);
  Reply reply{.log = process_->take_output()};
  if (frame) {
    const Json answer = Json::parse(*frame);
    reply.value = answer.value("value", Json());
    reply.error = one_line(answer.value("error", ""));
    reply.log += answer.value("log", "");
    return reply;
  }
  reply.died = true;
  reply.timed_out = process_->timed_out();
  reply.error =
      reply.timed_out ? fmt::format("no answer within {} s", timeout_seconds) : "Python " + process_->ending();
  process_.reset();
  return fresh || reply.timed_out ? reply : call(function, arguments, timeout_seconds);
}

}  // namespace ksweep
