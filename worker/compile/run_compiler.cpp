#include "worker/compile/run_compiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/process.h"
#include "common/base/text.h"
#include "worker/host/environment.h"

namespace ksweep {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

}  // namespace

std::string first_error(std::string_view output) {
  const auto lines = split(output, "\n");
  for (const std::string_view line : lines) {
    if (const std::size_t at = line.find("undefined reference"); at != std::string_view::npos)
      return one_line(line.substr(at));
    if (mentions(line, {"error:", "Error:", "cannot find", "Cannot find", "fatal   :", "error   :"}))
      return one_line(line);
  }
  return lines.empty() ? "" : one_line(lines.back());
}

CompilerRun run_compiler(JobContext& context, std::vector<std::string> command, const fs::path& directory,
                         double timeout_seconds) {
  ProcessOptions options{.command = std::move(command),
                         .directory = directory,
                         .environment = compiler_environment(),
                         .memory_limit = context.settings().memory_limit};
  options.environment->insert(
      options.environment->end(),
      {"LC_ALL=C", "SOURCE_DATE_EPOCH=0", "TMPDIR=" + context.scratch().native(), "PWD=" + directory.native()});
  Process compiler(context.for_users_code(options));
  const bool succeeded = compiler.finish(timeout_seconds);
  CompilerRun run{.output = compiler.take_output()};
  if (succeeded) return run;

  if (mentions(run.output, {"No space left on device", "Disk quota exceeded"}))
    throw Error("{}", first_error(run.output));
  Failure failure{Status::compile_error, first_error(run.output),
                  context.store_log(fmt::format("$ {}\n{}", fmt::join(options.command, " "), run.output))};
  if (compiler.timed_out()) {
    failure.status = Status::timed_out;
    failure.reason = fmt::format("the compiler did not finish within {} s", timeout_seconds);
  } else if (failure.reason.empty() || compiler.signalled()) {
    failure.reason = "the compiler " + compiler.ending();
  }
  // No key covers memory or libraries, and the user may be about to provide them.
  run.repeatable =
      !compiler.signalled() && mentions(run.output, {"error"}) &&
      !mentions(run.output, {"signal", "out of memory", "memory exhausted", "ld returned", "linker command"});
  run.failure = std::move(failure);
  return run;
}

std::vector<std::string> libraries_of(const std::string& program) {
  std::vector<std::string> found;
  if (find_program("ldd").empty()) return found;
  Process ldd({.command = {"ldd", program}, .environment = user_environment()});
  ldd.finish(kProbeSeconds);
  const std::string libraries = ldd.take_output();
  for (const std::string_view word : split(libraries, " \t\n")) {
    if (word.starts_with('/') && fs::exists(word)) found.emplace_back(word);
  }
  return found;
}

std::vector<std::string> llvm_libraries(const std::string& program) {
  std::vector<std::string> found = libraries_of(program);
  std::erase_if(found, [](const std::string& library) { return !mentions(library, {"libclang", "libLLVM"}); });
  return found;
}

std::optional<std::string> read_object(const fs::path& path, Compiled& compiled) {
  constexpr std::uint64_t kMaxObjectBytes = std::uint64_t{1} << 30;
  if (fs::exists(path) && fs::file_size(path) <= kMaxObjectBytes) return read_file(path);
  compiled.failure = {Status::compile_error, fmt::format("the compiler wrote no object of at most {}; check `flags`",
                                                         format_bytes(kMaxObjectBytes))};
  return std::nullopt;
}

}  // namespace ksweep
