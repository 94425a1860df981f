#include "worker/compile/build_inputs.h"

#include <algorithm>
#include <set>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "worker/compile/host_cxx.h"
#include "worker/host/environment.h"

namespace ksweep {
namespace {

bool is_host_file(const fs::path& path) {
  std::error_code ignored;
  return path.is_absolute() && fs::is_regular_file(path, ignored);
}

bool starts_with_one_of(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

// Packages change these folders, which are too large to watch whole.
bool is_of_system(std::string_view folder) { return folder.starts_with("/usr/"); }

// Macros and forced headers are the preprocessor's alone, and differ from point to point.
std::vector<std::string> without_preprocessors(const std::vector<std::string>& flags) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] == "-include" || flags[i] == "-imacros") {
      ++i;
    } else if (!flags[i].starts_with("-D")) {
      kept.push_back(flags[i]);
    }
  }
  return kept;
}

// Whether a flag makes the build read files that no tool lists: those of another source, those that a file of options
// names, or those in a folder that is no search path, as with a profile.
bool hides_inputs(std::string_view before, std::string_view flag) {
  const std::set<fs::path> of_sources = {".c", ".cc", ".cpp", ".cxx", ".C", ".s", ".S"};
  if (flag.starts_with('@') || flag.find(",@") != std::string_view::npos) return true;
  if (!flag.starts_with('-') && of_sources.contains(fs::path(flag).extension())) return true;
  const auto is_search = [](std::string_view word) {
    return starts_with_one_of(word, {"-I", "-L", "-B", "-i", "-Wl,", "-Wa,-I", "-Xlinker", "--sysroot"}) ||
           word.find("prefix-map") != std::string_view::npos;
  };
  if (is_search(flag) || (flag.starts_with('/') && is_search(before))) return false;
  return std::ranges::any_of(paths_in(flag), [](const std::string& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
  });
}

// The loader looks in LD_LIBRARY_PATH first, and may find other files there than the linker did, also under a name with
// a version. Adds those folders to `watched`.
std::vector<std::string> with_loaders_choices(std::vector<std::string> libraries, std::set<std::string>& watched) {
  const auto stem_of = [](const fs::path& library) {
    const std::string name = library.filename();
    return name.substr(0, name.find(".so"));
  };
  std::set<std::string> stems;
  std::ranges::transform(libraries, std::inserter(stems, stems.end()), stem_of);
  for (const std::string& folder : library_path()) {
    watched.insert(folder);
    std::set<std::string> rivals;
    std::error_code ignored;
    for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
      if (stems.contains(stem_of(file)) && is_host_file(file)) rivals.insert(file.path());
    }
    watched.insert(rivals.begin(), rivals.end());
    libraries.insert(libraries.end(), rivals.begin(), rivals.end());
  }
  return libraries;
}

class Lister {
 public:
  explicit Lister(fs::path scratch) : scratch_(std::move(scratch)) {}

  void add_word(std::string_view word) {
    for (const std::string& path : paths_in(word)) {
      if (path.starts_with(scratch_.native())) continue;
      if (!is_host_file(path)) {
        watched_.insert(path);
      } else if (files_.insert(path).second && word.find("plugin") != std::string_view::npos && !is_of_system(path)) {
        std::ranges::copy(libraries_of(path), std::inserter(files_, files_.end()));
      }
    }
  }

  // What `-v` prints: the commands and the search path, each on a line that starts with a space.
  void add_transcript(std::string_view transcript) {
    bool is_in_list = false;
    for (const std::string_view line : split(transcript, "\n")) {
      is_in_list = line.ends_with("search starts here:") || (is_in_list && line.starts_with(' '));
      if (is_in_list && line.starts_with(" /")) {
        header_path_.insert(fs::path(line.substr(1)).lexically_normal());
      } else if (starts_with_one_of(line, {" ", "Reading specs", "Configuration file", "ignoring nonexistent"})) {
        for (const std::string_view word : split(line, " \"")) add_word(word);
      }
    }
  }

  void add_linked(const std::string& path) {
    if (!is_host_file(path) || path.starts_with(scratch_.native())) return;
    files_.insert(path);
    // A thin archive only names its members.
    is_incomplete_ |= read_file(path, 7) == "!<thin>";
    if (fs::path(path).filename().native().find(".so") == std::string::npos) return;
    libraries_.insert(path);
    if (is_of_system(path) || path.starts_with("/lib")) return;
    for (const std::string& needed : libraries_of(path)) libraries_.insert(*files_.insert(needed).first);
  }

  void give_up() { is_incomplete_ = true; }

  BuildInputs finish() {
    constexpr std::size_t kMostFolders = 20'000;
    for (const std::string& folder : header_path_) {
      watched_.insert(folder);
      if (is_of_system(folder)) continue;
      std::error_code error;
      constexpr auto kOptions =
          fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied;
      for (fs::recursive_directory_iterator entry(folder, kOptions, error), end; entry != end && !is_incomplete_;
           entry.increment(error)) {
        if (entry->is_directory(error)) watched_.insert(entry->path());
        is_incomplete_ = watched_.size() > kMostFolders;
      }
    }
    const auto listed = [](const std::set<std::string>& paths) { return std::vector(paths.begin(), paths.end()); };
    return {listed(files_), listed(libraries_), listed(watched_), listed(header_path_), is_incomplete_};
  }

 private:
  fs::path scratch_;
  std::set<std::string> files_;
  std::set<std::string> libraries_;
  std::set<std::string> watched_ = {"/usr/local/lib"};  // which the linker searches unasked
  std::set<std::string> header_path_;
  bool is_incomplete_ = false;
};

}  // namespace

std::vector<std::string> prerequisites(std::string_view rule) {
  std::vector<std::string> paths(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size() && rule[i] != '\n'; ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      paths.back() += rule[++i];
    } else if (pair == "\\\n") {
      ++i;
    } else if (rule[i] == ' ') {
      paths.emplace_back();
    } else {
      paths.back() += rule[i];
    }
  }
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> paths_in(std::string_view word) {
  std::vector<std::string> paths;
  for (const std::string_view part : split(word, "=,")) {
    const std::size_t start = part.find('/');
    const std::string_view flag = part.substr(0, start);
    const bool is_flag = flag.starts_with('-') && flag.find('.') == std::string_view::npos;
    if (start != std::string_view::npos && (flag.empty() || flag == "@" || is_flag))
      paths.emplace_back(part.substr(start));
  }
  return paths;
}

BuildInputs inputs_of_flags(JobContext& context, const std::vector<std::string>& flags, const fs::path& directory,
                            double timeout_seconds) {
  const std::vector<std::string> kept = without_preprocessors(flags);
  const Digest key = key_of("inputs of flags 1", probe_cxx(context).identity, compiler_settings_key(), kept);
  if (const auto memo = context.memos().find(key)) return from_json_text<BuildInputs>(*memo);

  const TempDir output(context.scratch());
  const fs::path linked = output.path() / "linked.d";
  std::vector<std::string> arguments = {"-v", "-w", "-shared", "-fPIC", "-x", "c++", "/dev/null", "-x", "none"};
  arguments.insert(arguments.end(), kept.begin(), kept.end());
  arguments.insert(arguments.end(),
                   {"-Xlinker", "--dependency-file=" + linked.native(), "-o", output.path() / "empty.so"});
  const CompilerRun run = run_cxx(context, arguments, directory, timeout_seconds);
  if (run.failure || !fs::exists(linked)) return {.is_incomplete = true};

  Lister lister(context.scratch());
  lister.add_transcript(run.output);
  for (const std::string& flag : flags_from_environment()) lister.add_word(flag);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    lister.add_word(kept[i]);
    if (hides_inputs(i > 0 ? kept[i - 1] : "", kept[i])) lister.give_up();
  }
  // GNU's linker writes a name on each line, and does not escape its spaces.
  const std::string rule = read_file(linked);
  for (const std::string& path : prerequisites(rule)) lister.add_linked(path);
  for (const std::string_view line : split(rule, "\n\\")) lister.add_linked(std::string(trim(line)));
  BuildInputs inputs = lister.finish();
  std::vector<std::string> stamped = inputs.files;
  stamped.insert(stamped.end(), inputs.watched.begin(), inputs.watched.end());
  context.memos().put(key, json_text(inputs), std::move(stamped));
  return inputs;
}

void add_headers(const std::vector<std::string>& headers, BuildInputs& inputs) {
  std::set<fs::path> searched(inputs.header_path.begin(), inputs.header_path.end());
  std::set<fs::path> subfolders = {""};  // of a search folder, by which a header was reached
  for (const std::string& header : headers) {
    inputs.files.push_back(header);
    const fs::path folder = fs::path(header).lexically_normal().parent_path();
    inputs.watched.push_back(folder);
    for (const std::string& start : inputs.header_path) {
      if (folder.native().starts_with(start)) subfolders.insert(folder.lexically_relative(start));
    }
    if (is_of_system(header)) continue;
    searched.insert(folder);
    // g++ takes a precompiled header in place of the one that it lists.
    if (is_host_file(header + ".gch")) inputs.files.push_back(header + ".gch");
  }
  for (const fs::path& folder : searched) {
    for (const fs::path& subfolder : subfolders) inputs.watched.push_back(folder / subfolder);
  }
}

void settle(JobContext& context, const BuildInputs& inputs, Dependencies& found) {
  found.specialization =
      key_of("host inputs 1", found.specialization, context.memos().sha256_of(inputs.files), compiler_settings_key())
          .hex();
  found.is_incomplete |= inputs.is_incomplete;
  std::set<std::string> stamped(inputs.files.begin(), inputs.files.end());
  stamped.insert(inputs.watched.begin(), inputs.watched.end());
  found.runtime_files = context.memos().sha256_of(with_loaders_choices(inputs.libraries, stamped));
  found.host_files.insert(found.host_files.end(), stamped.begin(), stamped.end());
}

KSWEEP_JSON(BuildInputs, KSWEEP_MEMBER(files), KSWEEP_MEMBER(libraries), KSWEEP_MEMBER(watched),
            KSWEEP_MEMBER(header_path), KSWEEP_MEMBER(is_incomplete))

}  // namespace ksweep
