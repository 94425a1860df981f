#include "common/input/problems.h"

#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {

void Problems::add(Place place, std::string_view cause) {
  ++count_;
  std::string kind(cause);
  if (!context_.empty()) std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
  if (!seen_.emplace(place.file, place.line, std::move(kind)).second) return;
  causes_[{place.file != nullptr ? *place.file : "", place.line}].push_back(one_line(cause) + context_);
  if (seen_.size() >= limits::kProblems) throw_if_any();
}

void Problems::throw_if_any() const {
  if (causes_.empty()) return;
  std::string text;
  for (const auto& [place, causes] : causes_) {
    for (const std::string& cause : causes)
      text += fmt::format("{}{}: {}\n", one_line(place.first, 4096),
                          place.first.starts_with("--") && place.second == 0 ? "" : fmt::format(":{}", place.second),
                          cause);
  }
  if (seen_.size() >= limits::kProblems) text += fmt::format("ksweep: stopped after {} mistakes\n", seen_.size());
  text.pop_back();
  throw BadInput("{}", text);
}

}  // namespace ksweep
