#include "coordinator/code/line_difference.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "common/base/error.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

std::vector<Replacement> replaced_shapes(const std::vector<CodeLine>& old, const std::vector<CodeLine>& now) {
  constexpr double kSecondsToCompare = 300;
  const TempDir folder(fs::temp_directory_path());
  for (const auto& [name, lines] : {std::pair{"old", &old}, {"new", &now}}) {
    std::string shapes;
    for (const CodeLine& line : *lines) shapes.append(line.shape) += '\n';
    write_file(folder.path() / name, shapes);
  }
  const std::string numbers = "-group-format=%df %dn %dF %dN\n";
  Process diff({.command = {"diff", "--text", "--unchanged-group-format=", "--old" + numbers, "--new" + numbers,
                            "--changed" + numbers, "old", "new"},
                .directory = folder.path(),
                .stdout_file = folder.path() / "groups"});
  diff.finish(kSecondsToCompare);
  if (diff.exit_status() != 1) throw Error("GNU diff {}: {}", diff.ending(), one_line(diff.take_output()));

  std::vector<Replacement> found;
  std::istringstream groups(read_file(folder.path() / "groups"));
  for (Replacement next; groups >> next.old_start >> next.old_count >> next.new_start >> next.new_count;)
    found.push_back({next.old_start - 1, next.old_count, next.new_start - 1, next.new_count});
  return found;
}

// The position among a line's names of the register that it writes. A machine's registers are used again and again, so
// such a register may then stand for another one of the other side.
std::optional<std::size_t> written_name(const CodeLine& line, Dialect dialect) {
  const std::string_view text = without_predicate(line.text);
  const std::string_view start = text.substr(0, text.find(','));
  const auto has = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
  const bool is_store = dialect == Dialect::amdgcn ? has("_store") || has("ds_write") : has("[");
  if (dialect < Dialect::sass || is_store) return std::nullopt;
  return text.size() < line.text.size() && line.text.find("PT ") != 2 ? 1 : 0;
}

std::vector<Replacement> replaced_operands(const std::vector<CodeLine>& old, const std::vector<CodeLine>& now,
                                           Dialect dialect) {
  std::vector<Replacement> found;
  std::map<std::string_view, std::string_view> new_of;
  std::map<std::string_view, std::string_view> old_of;
  for (std::size_t i = 0; i < old.size(); ++i) {
    const auto& [was, is] = std::tie(old[i].names, now[i].names);
    const auto written = written_name(old[i], dialect);
    bool differs = was.size() != is.size();
    for (std::size_t k = 0; k < was.size() && !differs; ++k) {
      if (k == written) continue;
      // An x86 function's arguments arrive in fixed registers.
      const bool is_argument =
          dialect == Dialect::x86 && !new_of.contains(was[k]) && (was[k][0] == 'r' || was[k][0] == 'm');
      differs = (is_argument && was[k] != is[k]) || new_of.try_emplace(was[k], is[k]).first->second != is[k] ||
                old_of.try_emplace(is[k], was[k]).first->second != was[k];
    }
    if (written && *written < std::min(was.size(), is.size())) {
      new_of[was[*written]] = is[*written];
      old_of[is[*written]] = was[*written];
    }
    if (differs) found.push_back({i, 1, i, 1});
  }
  return found;
}

}  // namespace

std::vector<Replacement> line_difference(const std::vector<CodeLine>& old, const std::vector<CodeLine>& now,
                                         Dialect dialect) {
  return std::ranges::equal(old, now, {}, &CodeLine::shape, &CodeLine::shape) ? replaced_operands(old, now, dialect)
                                                                              : replaced_shapes(old, now);
}

}  // namespace ksweep
