#include "common/model/language.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace ksweep {
namespace {

std::optional<Language> language_with(std::string_view extension, bool LanguageTraits::* use) {
  for (const Language language : all_languages()) {
    const LanguageTraits& traits = traits_of(language);
    if (traits.*use && std::ranges::count(split(traits.extensions, " "), extension) > 0) return language;
  }
  return std::nullopt;
}

}  // namespace

const LanguageTraits& traits_of(Language language) {
#define KSWEEP_ROW(name, ...) LanguageTraits{__VA_ARGS__},
  static const std::array table = {KSWEEP_LANGUAGES(KSWEEP_ROW)};
#undef KSWEEP_ROW
  return table.at(static_cast<std::size_t>(language));
}

const std::vector<Language>& all_languages() {
#define KSWEEP_ROW(name, ...) Language::name,
  static const std::vector<Language> all = {KSWEEP_LANGUAGES(KSWEEP_ROW)};
#undef KSWEEP_ROW
  return all;
}

bool serves(Language language, const Target& target) {
  return std::ranges::count(traits_of(language).targets, target.kind()) > 0;
}

bool builds(std::span<const NamedProgram> programs, std::string_view toolchain, Language language) {
  return std::ranges::any_of(programs, [&](const NamedProgram& program) {
    return program.toolchain == toolchain && std::ranges::count(traits_of(language).built_by, program.kind) > 0;
  });
}

std::string builders_of(Language language) {
  std::string text;
  for (const ProgramKind kind : traits_of(language).built_by)
    text.append(text.empty() ? "" : " or ").append(title_of(kind));
  return text;
}

std::optional<Language> kernel_language_of(std::string_view extension) {
  return language_with(extension, &LanguageTraits::writes_kernels);
}

std::optional<Language> reference_language_of(std::string_view extension) {
  return language_with(extension, &LanguageTraits::writes_references);
}

}  // namespace ksweep
