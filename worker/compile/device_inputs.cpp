#include "worker/compile/device_inputs.h"

#include <algorithm>
#include <set>

#include "common/base/mentions.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

// As in `#include NAME`, whose macro may put the name together from pieces.
bool has_computed_include(std::string_view text) {
  return std::ranges::any_of(split(text, "\r\n"), [](std::string_view line) {
    line = trim(line);
    return line.starts_with('#') && trim(line.substr(1)).starts_with("include") &&
           line.find_first_of("\"<") == std::string_view::npos;
  });
}

class HeaderSearch {
 public:
  explicit HeaderSearch(std::vector<fs::path> own_folders) : own_folders_(std::move(own_folders)) {}

  void add_flag(const std::string& flag) {
    if (flag.starts_with("-D")) {
      std::ranges::copy(included_names("#define " + flag), std::back_inserter(names_of_flags_));
      return;
    }
    inputs_.is_incomplete |= flag.starts_with('@') || flag.starts_with("-optf") || flag.starts_with("--options-file");
    if (!flag.starts_with('-')) names_of_flags_.push_back(flag);
    for (const std::string& path : paths_in(flag)) {
      user_folders_.emplace_back(path);
      watched_.insert(path);
      add(path, /*is_own=*/false);
    }
  }

  BuildInputs run(const SourceTree& sources) {
    // These two are included unasked, and a user's folder may have a header that they include.
    if (!user_folders_.empty()) names_of_flags_.insert(names_of_flags_.end(), {"cuda_runtime.h", "hip/hip_runtime.h"});
    for (const std::string& name : names_of_flags_) look_up(name, "", /*is_own=*/false);
    for (const SourceFile& file : sources.manifest().files)
      follow(sources.directory() / file.path, "", /*is_own=*/false);
    while (!pending_.empty()) {
      const auto [file, is_own] = std::move(pending_.back());
      pending_.pop_back();
      follow(file, file.parent_path(), is_own);
    }
    inputs_.files.assign(found_.begin(), found_.end());
    inputs_.watched.assign(watched_.begin(), watched_.end());
    return inputs_;
  }

 private:
  void add(const fs::path& path, bool is_own) {
    if (!path.is_absolute() || !tried_.insert(path).second) return;
    watched_.insert(path.parent_path());
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && found_.insert(fs::weakly_canonical(path)).second)
      pending_.emplace_back(path, is_own);
  }

  void look_up(const std::string& name, const fs::path& beside, bool is_own) {
    add(beside / name, is_own);
    for (const fs::path& folder : user_folders_) add(folder / name, /*is_own=*/false);
    for (const fs::path& folder : own_folders_) add(folder / name, /*is_own=*/true);
  }

  void follow(const fs::path& file, const fs::path& beside, bool is_own) {
    const std::string text = read_file(file);
    for (const std::string& name : included_names(text)) look_up(name, beside, is_own);
    if (!is_own)
      inputs_.is_incomplete |= has_assembler_includes(text) || (!user_folders_.empty() && has_computed_include(text));
  }

  std::vector<fs::path> own_folders_;  // of the toolchain and the system
  std::vector<fs::path> user_folders_;
  std::vector<std::string> names_of_flags_;
  std::vector<std::pair<fs::path, bool>> pending_;
  std::set<std::string> tried_;
  std::set<std::string> found_;
  std::set<std::string> watched_;
  BuildInputs inputs_;
};

}  // namespace

BuildInputs inputs_of_device_build(const SourceTree& sources, const std::vector<std::string>& flags,
                                   const std::vector<fs::path>& own_folders) {
  HeaderSearch search(own_folders);
  for (const std::string& flag : flags) search.add_flag(flag);
  return search.run(sources);
}

}  // namespace ksweep
