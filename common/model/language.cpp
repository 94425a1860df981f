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

std::optional<Language> kernel_language_of(std::string_view extension) {
  return language_with(extension, &LanguageTraits::writes_kernels);
}

std::optional<Language> reference_language_of(std::string_view extension) {
  return language_with(extension, &LanguageTraits::writes_references);
}

}  // namespace ksweep
