#include "common/python_helper.h"

#include "common/text.h"

namespace ksweep {

std::string default_python() {
  const fs::path beside = executable_path().parent_path().parent_path() / "venv/bin/python";
  return fs::exists(beside) ? beside.native() : "python3";
}

fs::path unpack_python(PythonFiles files, const fs::path& parent) {
  fs::path package = parent / "ksweep_tools";
  if (fs::create_directory(package)) {
    for (const auto& [name, text] : files) write_file(package / name, text);
  }
  return package;
}

PythonHelper::PythonHelper(std::string tool, const fs::path& package, ProcessOptions options)
    : tool_(std::move(tool)), options_(std::move(options)) {
  options_.command.insert(options_.command.end(), {"-u", "-Xutf8", package / "__main__.py", tool_});
}

void PythonHelper::start() {
  constexpr double kStartSeconds = 300;
  auto process = std::make_unique<Process>(options_);
  const bool ready = process->receive(kStartSeconds).has_value();
  const std::string output = process->take_output();
  if (!ready) {
    const auto lines = split(output, "\n");
    throw Error("{} cannot start its {} tool: {}", options_.command[0], tool_,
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
