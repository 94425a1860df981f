#include "coordinator/code/code_change.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <map>
#include <set>
#include <thread>

#include "common/base/error.h"
#include "common/base/text.h"
#include "coordinator/code/instruction_mix.h"
#include "coordinator/code/launch_code.h"
#include "coordinator/code/line_difference.h"

namespace ksweep {
namespace {

// A figure's relative change, weighted by how often such a figure explains a change of speed. Small counts weigh less.
double importance_of(const AmountChange& change) {
  constexpr std::pair<std::string_view, double> kWeights[] = {
      {"spills", 6},       {"occupancy", 5}, {kAllInstructions, 4}, {"matrix", 4},  {"registers", 3},
      {"shared_bytes", 2}, {"barriers", 2},  {"global", 1.5},       {"async", 1.5}, {"code_bytes", 0.1}};
  constexpr double kSmallCount = 8;
  const auto* weight =
      std::ranges::find_if(kWeights, [&](const auto& rule) { return change.name.starts_with(rule.first); });
  const auto [least, most] = std::minmax(change.before, change.after);
  return (weight != std::end(kWeights) ? weight->second : 1) * static_cast<double>(most - least) /
         (static_cast<double>(most) + kSmallCount);
}

std::vector<Resource> figures_of(const LaunchRow& launch) {
  std::vector<Resource> figures = launch.resources;
  if (launch.occupancy)
    figures.push_back({"occupancy_percent", static_cast<std::uint64_t>(std::lrint(100 * launch.occupancy->share))});
  return figures;
}

void add_figures(const std::vector<Resource>& old, const std::vector<Resource>& now, CodeChange& change) {
  std::vector<Resource> all = old;
  keep_largest(all, now);
  for (const Resource& figure : all) {
    const AmountChange amounts{figure.name, amount_of(old, figure.name), amount_of(now, figure.name)};
    if (amounts.before != amounts.after) change.figures.push_back(amounts);
  }
}

std::vector<std::string> texts_of(const std::vector<CodeLine>& lines, std::size_t start, std::size_t end) {
  constexpr std::size_t kLongestLine = 400;
  std::vector<std::string> texts;
  for (std::size_t i = start; i < end; ++i) texts.push_back(one_line(lines[i].text, kLongestLine));
  return texts;
}

void add_hunks(const std::vector<CodeLine>& old, const std::vector<CodeLine>& now,
               const std::vector<Replacement>& replacements, std::uint64_t room, CodeChange& change) {
  constexpr std::size_t kAround = 2;
  std::size_t shown_up_to = 0;
  for (std::size_t i = 0; i < replacements.size(); ++i) {
    const auto& [old_start, old_count, new_start, new_count] = replacements[i];
    const std::size_t removed = std::min<std::size_t>(old_count, room - std::min<std::size_t>(new_count, room / 2));
    const std::size_t added = std::min<std::size_t>(new_count, room - removed);
    change.lines_left_out += old_count + new_count - removed - added;
    if (room == 0) continue;
    room -= removed + added;
    const std::size_t first = std::max(shown_up_to, new_start - std::min(new_start, kAround));
    shown_up_to = std::min(new_start + new_count + kAround,
                           i + 1 < replacements.size() ? replacements[i + 1].new_start : now.size());
    change.hunks.push_back({texts_of(now, first, new_start), texts_of(old, old_start, old_start + removed),
                            texts_of(now, new_start, new_start + added),
                            texts_of(now, new_start + new_count, shown_up_to)});
  }
}

struct CodePair {
  LaunchCode old;
  LaunchCode now;
};

void compare_stage(const CodePair& pair, CodeStage stage, const CodeOptions& options, Disassembler& disassembler,
                   CodeChange& change) {
  const Listing old_listing = pair.old.read(stage, disassembler);
  const Listing new_listing = pair.now.read(stage, disassembler);
  const std::vector<CodeLine> old = code_lines(old_listing);
  const std::vector<CodeLine> now = code_lines(new_listing);
  const std::vector<Replacement> replacements = line_difference(old, now, new_listing.dialect);
  StageChange& counts = change.stages.emplace_back(StageChange{stage, old.size()});
  for (const Replacement& replacement : replacements) {
    counts.removed += replacement.old_count;
    counts.added += replacement.new_count;
  }
  if (stage == CodeStage::asm_)
    add_figures(instruction_mix(old, old_listing.dialect), instruction_mix(now, new_listing.dialect), change);
  if (!replacements.empty() && !change.first_stage) change.first_stage = stage;
  if (stage != (options.stage ? options.stage : change.first_stage)) return;
  change.shown_stage = stage;
  add_hunks(old, now, replacements, options.most_lines, change);
}

void compare_code(const CodePair& pair, const CodeOptions& options, Disassembler& disassembler, CodeChange& change) {
  add_figures(figures_of(pair.old.launch()), figures_of(pair.now.launch()), change);
  std::set<CodeStage> stages = {CodeStage::asm_, options.stage.value_or(CodeStage::asm_)};
  std::ranges::set_intersection(pair.old.stages(), pair.now.stages(), std::inserter(stages, stages.end()));
  if (pair.old.stages().size() != pair.now.stages().size())
    change.notes.emplace_back("only one of the two has its stages, so an earlier one may differ");
  for (const CodeStage stage : stages) {
    try {
      compare_stage(pair, stage, options, disassembler, change);
    } catch (const Error& error) {
      change.notes.push_back(fmt::format("{} was not compared: {}", name_of(stage), error.what()));
    }
  }
  std::ranges::stable_sort(change.figures, std::greater(), importance_of);
  for (const AmountChange& figure : change.figures) change.score += importance_of(figure);
}

// An object may serve several results, whose occupancies differ.
class LaunchFinder {
 public:
  explicit LaunchFinder(const Report& report) {
    for (const ResultRow& row : report.results) results_.emplace(std::pair(row.case_name(), row.variant), &row);
  }

  const LaunchRow* find(const ResultName& name, const Digest& object, const std::string& symbol) const {
    for (auto [next, end] = results_.equal_range({name, name.variant}); next != end; ++next) {
      for (const LaunchRow* launch : next->second->launches()) {
        if (launch->object == object && launch->symbol == symbol) return launch;
      }
    }
    return nullptr;
  }

 private:
  std::multimap<std::pair<CaseName, std::string>, const ResultRow*> results_;
};

}  // namespace

std::vector<CodeChange> code_changes(const ReportFile& before, const ReportFile& after,
                                     const std::vector<ObjectChange>& objects, const CodeOptions& options) {
  const LaunchFinder old_launches(before.report);
  const LaunchFinder new_launches(after.report);
  std::vector<CodeChange> changes;
  std::vector<CodePair> pairs;
  std::map<std::tuple<Digest, std::string, Digest, std::string>, std::size_t> positions;
  for (const ObjectChange& object : objects) {
    const LaunchRow* old = old_launches.find(object, object.old_object, object.old_symbol);
    const LaunchRow* now = new_launches.find(object, object.new_object, object.new_symbol);
    if (old == nullptr || now == nullptr) continue;
    const auto [position, is_new] =
        positions.try_emplace({old->object, old->symbol, now->object, now->symbol}, changes.size());
    if (is_new) {
      changes.push_back({object});
      pairs.push_back({{before, *old}, {after, *now}});
    }
    ++changes[position->second].results;
  }

  Disassembler disassembler(options.python);
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (std::size_t i = 0; (i = next++) < changes.size();) compare_code(pairs[i], options, disassembler, changes[i]);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  std::ranges::stable_sort(changes, std::greater(), [](const CodeChange& change) {
    return std::pair(change.score, change.first_stage.has_value());
  });
  return changes;
}

}  // namespace ksweep
