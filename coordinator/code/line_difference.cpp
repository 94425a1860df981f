#include "coordinator/code/line_difference.h"

#include <algorithm>
#include <map>
#include <set>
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

bool clears_its_register(const CodeLine& line, Dialect dialect) {
  return dialect == Dialect::x86 && line.text.find("xor") <= 2 && line.names.size() > 1 &&
         line.names.back() == line.names.end()[-2];
}

// A label, a branch, or an x86 instruction that computes in place or only compares.
bool reads_first_name(std::string_view text, Dialect dialect) {
  constexpr std::string_view kInPlace =
      "j cmp test add sub mul div and or xor sh sa inc dec neg not vfm vfnm comi ucomi vcomi vucomi";
  if (dialect != Dialect::x86) return text.ends_with(':') || text.starts_with("BRA") || text.find("branch") <= 3;
  return std::ranges::any_of(split(kInPlace, " "), [&](std::string_view start) { return text.starts_with(start); });
}

// The position among a line's names of the register that it writes. A machine's registers are used again and again, so
// such a register may then stand for another one of the other side.
std::optional<std::size_t> written_name(const CodeLine& line, Dialect dialect) {
  const std::string_view text = without_predicate(line.text);
  const std::string_view start = text.substr(0, text.find(','));
  const auto has = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
  const bool is_store = dialect == Dialect::amdgcn ? has("_store") || has("ds_write") : has("[");
  if (dialect < Dialect::sass || is_store || (reads_first_name(text, dialect) && !clears_its_register(line, dialect)))
    return std::nullopt;
  return text.size() < line.text.size() && line.text.find("PT ") != 2 ? 1 : 0;
}

// Which name of the new listing stands for which of the old.
class Renaming {
 public:
  explicit Renaming(Dialect dialect) : dialect_(dialect) {}

  // Of two lines of one shape.
  bool have_other_operands(const CodeLine& old, const CodeLine& now) {
    const auto& [was, is] = std::tie(old.names, now.names);
    const auto written = written_name(old, dialect_);
    const bool reads = !clears_its_register(old, dialect_) || !clears_its_register(now, dialect_);
    bool differs = was.size() != is.size();
    for (std::size_t k = 0; k < was.size() && reads && !differs; ++k) {
      if (k == written) continue;
      // An x86 function's arguments arrive in fixed registers.
      const bool is_argument = dialect_ == Dialect::x86 && !new_of_.contains(was[k]) && !forgotten_.contains(was[k]) &&
                               (was[k][0] == 'r' || was[k][0] == 'm');
      differs = (is_argument && was[k] != is[k]) || new_of_.try_emplace(was[k], is[k]).first->second != is[k] ||
                old_of_.try_emplace(is[k], was[k]).first->second != was[k];
    }
    if (written && *written < std::min(was.size(), is.size())) {
      new_of_[was[*written]] = is[*written];
      old_of_[is[*written]] = was[*written];
    }
    return differs;
  }

  // Lines that have no counterpart may have put anything into their registers.
  void forget(std::span<const CodeLine> old, std::span<const CodeLine> now) {
    for (const auto& [lines, names] : {std::pair{old, &new_of_}, {now, &old_of_}}) {
      for (const CodeLine& line : lines) {
        const auto written = written_name(line, dialect_);
        if (!written || *written >= line.names.size()) continue;
        names->erase(line.names[*written]);
        forgotten_.insert(line.names[*written]);
      }
    }
  }

 private:
  Dialect dialect_;
  std::map<std::string_view, std::string_view> new_of_;
  std::map<std::string_view, std::string_view> old_of_;
  std::set<std::string_view> forgotten_;
};

// Adds the lines between the replaced ones whose operands differ.
std::vector<Replacement> with_replaced_operands(std::span<const CodeLine> old, std::span<const CodeLine> now,
                                                const std::vector<Replacement>& replaced, Dialect dialect) {
  std::vector<Replacement> found;
  Renaming renaming(dialect);
  auto next = replaced.begin();
  for (std::size_t i = 0, k = 0; i < old.size() || k < now.size();) {
    if (next != replaced.end() && next->old_start == i) {
      renaming.forget(old.subspan(i, next->old_count), now.subspan(k, next->new_count));
      i += next->old_count;
      k += next->new_count;
      found.push_back(*next++);
      continue;
    }
    if (renaming.have_other_operands(old[i], now[k])) found.push_back({i, 1, k, 1});
    ++i;
    ++k;
  }
  return found;
}

}  // namespace

std::vector<Replacement> line_difference(const std::vector<CodeLine>& old, const std::vector<CodeLine>& now,
                                         Dialect dialect) {
  // Beyond this, lines of one shape are often paired by chance, and their operands would all seem to differ.
  constexpr std::size_t kMostMovedLines = 8;
  const bool have_one_shape = std::ranges::equal(old, now, {}, &CodeLine::shape, &CodeLine::shape);
  const std::vector<Replacement> replaced = have_one_shape ? std::vector<Replacement>() : replaced_shapes(old, now);
  std::size_t moved = 0;
  for (const Replacement& each : replaced)
    moved += each.old_count == each.new_count ? 0 : each.old_count + each.new_count;
  return moved > kMostMovedLines ? replaced : with_replaced_operands(old, now, replaced, dialect);
}

}  // namespace ksweep
