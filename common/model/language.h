// The table of languages. A new language is one row here, and one file in worker/compile that defines NAME_compiler().
// Code elsewhere asks for a language's traits, and does not compare it with another language.
#pragma once

#include <span>

#include "common/base/enum_names.h"
#include "common/model/target.h"
#include "common/model/toolchain.h"

namespace ksweep {

// How the files that belong to a source are found.
enum class SourceKind : std::uint8_t {
  includes,        // by following preprocessor lines
  python_imports,  // by following import statements
  python_slice,    // by the source reader, which takes only the statements that a kernel needs
};

struct LanguageTraits {
  std::uint8_t number = 0;      // in stores and keys; it is never changed or used again, and is below 32
  std::string_view title;       // for messages
  std::string_view extensions;  // of the files that are taken to be in the language, with spaces between
  std::vector<TargetKind> targets;
  std::vector<ProgramKind> built_by;  // the programs that a named toolchain can replace
  SourceKind sources = SourceKind::includes;
  bool writes_kernels = true;      // otherwise it is not compiled
  bool writes_references = false;  // oracles and checks
  // The object exports every function of its file with a C signature. So one build serves all entries.
  bool has_c_entries = false;
  // An object may hold several kernels, each with resources of its own.
  bool has_several_kernels = false;
  // The compiler specializes on all arguments, and not only on constexprs.
  bool specializes_on_args = false;
  bool specializes_on_threads = false;
  // A launch may pass tuples, functions, tensor descriptors, and scalars without a dtype.
  bool takes_python_args = false;
  // A program is a function that is called with the case's tensors. Tracing it gives a variant's steps.
  bool is_traced = false;
  // An oracle can also run in the tensors' own dtypes, which shows how much error those bring about.
  bool runs_in_own_dtypes = false;
  // How many builds one job resolves. Few, if each needs a run of the compiler.
  std::size_t builds_in_resolve_job = 256;
};

// clang-format off
#define KSWEEP_LANGUAGES(ROW) \
  ROW(cpp, .number = 0, .title = "C++", .extensions = ".cpp .cc .cxx .c", .targets = {TargetKind::cpu}, \
      .built_by = {ProgramKind::cxx}, .writes_references = true, .has_c_entries = true, .builds_in_resolve_job = 8) \
  ROW(numpy, .number = 6, .title = "NumPy", .extensions = ".py", .targets = {TargetKind::cpu}, \
      .sources = SourceKind::python_imports, .writes_kernels = false, .writes_references = true, \
      .takes_python_args = true) \
  ROW(torch_oracle, .number = 8, .title = "torch for oracles", .targets = {TargetKind::cpu}, \
      .sources = SourceKind::python_imports, .writes_kernels = false, .writes_references = true, \
      .takes_python_args = true, .runs_in_own_dtypes = true) \
  ROW(python, .number = 7, .title = "Python with torch", \
      .targets = {TargetKind::cpu, TargetKind::nvidia, TargetKind::amd, TargetKind::interpreter}, \
      .built_by = {ProgramKind::python}, .sources = SourceKind::python_imports, .takes_python_args = true, \
      .is_traced = true, .builds_in_resolve_job = 64) \
  ROW(torch, .number = 1, .title = "torch", .targets = {TargetKind::cpu}, \
      .built_by = {ProgramKind::python, ProgramKind::cxx}, .sources = SourceKind::python_imports, \
      .specializes_on_args = true, .specializes_on_threads = true) \
  ROW(triton, .number = 2, .title = "Triton", .extensions = ".py", \
      .targets = {TargetKind::nvidia, TargetKind::amd, TargetKind::interpreter}, .built_by = {ProgramKind::python}, \
      .sources = SourceKind::python_slice, .specializes_on_args = true, .takes_python_args = true) \
  ROW(cuda, .number = 3, .title = "CUDA", .extensions = ".cu", .targets = {TargetKind::nvidia}, \
      .built_by = {ProgramKind::nvcc}, .has_several_kernels = true) \
  ROW(hip, .number = 4, .title = "HIP", .extensions = ".hip", .targets = {TargetKind::amd}, \
      .has_several_kernels = true) \
  ROW(opencl, .number = 5, .title = "OpenCL", .extensions = ".cl", .targets = {TargetKind::opencl}, \
      .has_several_kernels = true)
// clang-format on

#define KSWEEP_LANGUAGE_ENUMERATOR(name, ...) name,
#define KSWEEP_LANGUAGE_NAME(name, ...) #name " "
KSWEEP_ENUM_NAMED(Language, KSWEEP_LANGUAGES(KSWEEP_LANGUAGE_NAME), KSWEEP_LANGUAGES(KSWEEP_LANGUAGE_ENUMERATOR))
#undef KSWEEP_LANGUAGE_ENUMERATOR
#undef KSWEEP_LANGUAGE_NAME

const LanguageTraits& traits_of(Language language);
const std::vector<Language>& all_languages();
bool serves(Language language, const Target& target);
// Whether that toolchain has a program for the language.
bool builds(std::span<const NamedProgram> programs, std::string_view toolchain, Language language);
// The programs that build it, as in "a Python or a C++ compiler".
std::string builders_of(Language language);

// The language that files with that extension are taken to be in, among those for kernels or for references.
std::optional<Language> kernel_language_of(std::string_view extension);
std::optional<Language> reference_language_of(std::string_view extension);

}  // namespace ksweep
