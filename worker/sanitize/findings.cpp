#include "worker/sanitize/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"

namespace ksweep {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// From behind `start` to the next `end`, or to the end of that line. Empty if there is no `start`.
std::string_view between(std::string_view text, std::string_view start, std::string_view end = "\n") {
  const std::size_t at = text.find(start);
  text = at == std::string_view::npos ? "" : text.substr(at + start.size());
  return text.substr(0, std::min(text.find(end), text.find('\n')));
}

// From the start of the first line that has any of the parts.
std::string_view from_line_with(std::string_view text, std::initializer_list<std::string_view> parts) {
  std::size_t first = std::string_view::npos;
  for (const std::string_view part : parts) first = std::min(first, text.find(part));
  return first == std::string_view::npos ? "" : text.substr(text.rfind('\n', first) + 1);
}

std::string_view first_line(std::string_view text) { return trim(text.substr(0, text.find('\n'))); }

std::int64_t number(std::string_view text, int base = 16) {
  return std::strtoll(std::string(text).c_str(), nullptr, base);
}

// As " at k.cpp:9". It is the innermost frame of the first stack that lies in the kernel's own files.
std::string place_in_stack(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
    if (!trim(line).starts_with('#')) continue;
    for (std::string_view word : split(line, " ")) {
      const std::size_t colon = word.find(':');
      const bool has_line = colon < word.size() - 1 && std::isdigit(static_cast<unsigned char>(word[colon + 1])) != 0;
      if (!has_line || word.starts_with("/usr/") || has(word, "sanitizer") || word.starts_with("driver.c")) continue;
      word = word.substr(0, word.find(':', colon + 1));
      return fmt::format(" at {}", word.substr(word.rfind('/') + 1));
    }
  }
  return "";
}

// As " at byte 16384 of `x`, which has 16396". Empty for an address that is near no tensor.
std::string place_in_tensors(std::string_view log, std::string_view address, std::span<const SanitizedBuffer> buffers) {
  constexpr std::int64_t kNear = 1 << 27;
  for (std::size_t i = 0; i < buffers.size() && !address.empty(); ++i) {
    const BufferSpec& spec = buffers[i].spec;
    const std::int64_t offset = number(address) - number(between(log, fmt::format("buffer {} at ", i))) -
                                static_cast<std::int64_t>(spec.data_offset);
    if (offset > -kNear && offset < static_cast<std::int64_t>(spec.data_bytes) + kNear)
      return fmt::format(" at byte {} of `{}`, which has {}", offset, spec.name, spec.data_bytes);
  }
  return "";
}

Failure address_fault(std::string_view log, std::string_view report, std::span<const SanitizedBuffer> buffers) {
  const std::string_view kind = between(report, "AddressSanitizer: ", " ");
  const std::string place = place_in_tensors(log, between(report, "address 0x", " "), buffers);
  const std::string_view access = from_line_with(report, {"READ of size", "WRITE of size"});
  const bool is_stray =
      !place.empty() || (kind != "stack-overflow" && (has(kind, "overflow") || has(kind, "underflow")));
  const std::string what = access.empty() ? fmt::format("it causes a {}", kind)
                                          : fmt::format("it {} {}{}", access.starts_with("READ") ? "reads" : "writes",
                                                        counted(number(between(access, "of size ", " "), 10), "byte"),
                                                        place.empty() ? fmt::format(" ({})", kind) : "");
  return {is_stray ? Status::out_of_bounds : Status::crashed,
          one_line(fmt::format("AddressSanitizer{}: {}{}", place_in_stack(report), what, place))};
}

Failure thread_race(std::string_view log, std::string_view report, std::span<const SanitizedBuffer> buffers) {
  const std::string_view earlier = from_line_with(report, {"  Previous "});
  const auto access = [](std::string_view part) {
    const std::string_view line = first_line(from_line_with(part, {" of size "}));
    return (has(line, "rite of") ? "a write" : "a read") + place_in_stack(part.substr(0, part.find("\n\n")));
  };
  return {Status::data_race,
          one_line(fmt::format("ThreadSanitizer: {} races with {} by another thread{}", access(report), access(earlier),
                               place_in_tensors(log, between(report, " at 0x", " "), buffers)))};
}

}  // namespace

std::optional<Failure> finding_on_cpu(std::string_view log, std::span<const SanitizedBuffer> buffers) {
  const std::string_view report =
      from_line_with(log, {"ERROR: AddressSanitizer: ", ": runtime error: ", "WARNING: ThreadSanitizer: data race"});
  const std::string_view line = first_line(report);
  if (report.empty()) return std::nullopt;
  if (has(line, "AddressSanitizer")) return address_fault(log, report, buffers);
  if (has(line, "ThreadSanitizer")) return thread_race(log, report, buffers);
  return Failure{has(line, "out of bounds") ? Status::out_of_bounds : Status::crashed,
                 one_line("UBSan at " + replaced(std::string(line), " runtime error:", ""))};
}

std::optional<Failure> finding_of_oclgrind(std::string_view log) {
  std::string_view report =
      from_line_with(log, {" data race at ", "Invalid read of size", "Invalid write of size", "divergence detected",
                           "exceeds static array size", "Invalid memory load", "Invalid memory store"});
  if (report.empty()) return std::nullopt;
  const std::string_view line = first_line(report);
  const bool is_race = has(line, "data race");
  std::vector<std::string> places;
  while (places.size() < (is_race ? 2 : 1) && !(report = from_line_with(report, {"\tAt line "})).empty()) {
    const std::string_view file = between(report, ") of ", ":");
    places.push_back(fmt::format("{}:{}", file.substr(file.rfind('/') + 1), between(report, "At line ", " ")));
    report.remove_prefix(std::min(report.find('\n'), report.size()));
  }
  return Failure{is_race || has(line, "divergence") ? Status::data_race : Status::out_of_bounds,
                 one_line(fmt::format("Oclgrind{}{}: {}", places.empty() ? "" : " at ", fmt::join(places, " and "),
                                      line.substr(0, line.find(" address 0x"))))};
}

std::optional<Failure> finding_of_compute_sanitizer(std::string_view log) {
  constexpr std::string_view kPrefix = "========= ";
  const std::string_view report = from_line_with(log, {"= Invalid __", "= Error: Race reported", "= Barrier error"});
  if (report.empty()) return std::nullopt;
  std::vector<std::string_view> lines = split(report, "\n");
  lines.resize(std::min<std::size_t>(lines.size(), 2));
  for (std::string_view& line : lines) line = trim(line.substr(line.starts_with(kPrefix) ? kPrefix.size() : 0));
  return Failure{lines[0].starts_with("Invalid") ? Status::out_of_bounds : Status::data_race,
                 one_line(fmt::format("compute-sanitizer: {}", fmt::join(lines, " ")))};
}

}  // namespace ksweep
