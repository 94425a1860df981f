#include "coordinator/code/code_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/difference_format.h"
#include "coordinator/formats/page.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/formats/table.h"

namespace ksweep {
namespace {

struct DifferenceWithCode {
  ReportDifference difference;
  std::vector<CodeChange> code;
};

}  // namespace

KSWEEP_JSON(StageChange, KSWEEP_KEY("lines", lines, always), KSWEEP_KEY("removed", removed, always),
            KSWEEP_KEY("added", added, always))
KSWEEP_JSON_MAP(stage_changes_json_type, StageChange, stage, KSWEEP_WHOLE_ITEM)
KSWEEP_JSON(Hunk, KSWEEP_KEY("before", before, always), KSWEEP_KEY("removed", removed, always),
            KSWEEP_KEY("added", added, always), KSWEEP_KEY("after", after, always))
KSWEEP_JSON(CodeChange, KSWEEP_OBJECT_CHANGE_KEYS, KSWEEP_KEY("results", results, always),
            KSWEEP_KEY("first_stage", first_stage, always),
            KSWEEP_KEY_AS("stages", stages, always, stage_changes_json_type),
            KSWEEP_KEY_AS("figures", figures, always, amounts_json_type), KSWEEP_KEY("score", score, always),
            KSWEEP_KEY("shown_stage", shown_stage, always), KSWEEP_KEY("hunks", hunks, always),
            KSWEEP_KEY("lines_left_out", lines_left_out, always), KSWEEP_KEY("notes", notes, always))

namespace {

KSWEEP_JSON(DifferenceWithCode, KSWEEP_KEY("schema_version", difference, flattened), KSWEEP_KEY("code", code, always))

std::string figure_text(const AmountChange& figure) {
  if (figure.name == "occupancy_percent") return fmt::format("occupancy {}% -> {}%", figure.before, figure.after);
  return fmt::format("{} {} -> {}", one_line(figure.name), figure.before, figure.after);
}

std::string why_of(const CodeChange& change) {
  constexpr std::size_t kMostFigures = 3;
  std::vector<std::string> parts;
  for (const AmountChange& figure : change.figures) {
    if (parts.size() < kMostFigures && figure.name != "code_bytes") parts.push_back(figure_text(figure));
  }
  if (!parts.empty()) return fmt::format("{}", fmt::join(parts, ", "));
  if (change.stages.empty() || change.stages.back().stage != CodeStage::asm_) return "its assembly was not compared";
  return change.stages.back().added + change.stages.back().removed > 0 ? "other instructions, in the same mix"
                                                                       : "the same instructions";
}

std::string stages_text(const CodeChange& change) {
  std::vector<std::string> parts;
  parts.reserve(change.stages.size());
  for (const auto& [stage, lines, removed, added] : change.stages)
    parts.push_back(removed + added == 0 ? fmt::format("{} none", name_of(stage))
                                         : fmt::format("{} -{} +{} of {}", name_of(stage), removed, added, lines));
  if (parts.empty()) return "";
  if (!change.first_stage)
    return "  No stage differs, apart from the numbers of registers, addresses and labels. Its constants or other "
           "functions may.\n";
  return fmt::format("  First stage that differs: {}\n  Changed lines: {}\n", name_of(*change.first_stage),
                     fmt::join(parts, ", "));
}

std::string lines_text(const CodeChange& change) {
  if (change.hunks.empty()) return "";
  std::string out = fmt::format("  Lines of {}\n", name_of(change.shown_stage.value()));
  for (const auto& [before, removed, added, after] : change.hunks) {
    if (&before != &change.hunks[0].before && !before.empty()) out += "    ...\n";
    for (const auto& [mark, lines] : {std::pair{' ', &before}, {'-', &removed}, {'+', &added}, {' ', &after}}) {
      for (const std::string& line : *lines) out += fmt::format("    {} {}\n", mark, line);
    }
  }
  if (change.lines_left_out > 0) out += fmt::format("    ... and {} more; --lines shows them\n", change.lines_left_out);
  return out;
}

std::string change_text(const CodeChange& change) {
  std::string out =
      one_line(fmt::format(
          "{}: {}{}{}", change.model, name_of_result(change, change.variant),
          change.step > 0 ? fmt::format(", step {} (`{}`)", change.step, source_name(change.new_symbol)) : "",
          change.results > 1 ? fmt::format(", and {} with the same change", counted(change.results - 1, "result"))
                             : "")) +
      '\n';
  out += stages_text(change);
  for (const std::string& note : change.notes) out += fmt::format("  Note: {}\n", one_line(note));
  Table table({"", ">old", ">new"});
  for (const auto& [name, before, after] : change.figures)
    table.add({one_line(name), std::to_string(before), std::to_string(after)});
  return out + (change.figures.empty() ? "" : table.text("in --json")) + lines_text(change) + '\n';
}

}  // namespace

// Each kernel is shown once for each target, by its greatest change.
std::string code_changes_text(const std::vector<CodeChange>& changes) {
  constexpr std::size_t kMostInFull = 20;
  if (changes.empty()) return "No object has changed, so there is no code to compare.\n";
  const auto kernel_of = [](const CodeChange& change) {
    return std::tie(change.model, change.spec, change.kernel, change.target);
  };
  std::map<decltype(kernel_of(changes[0])), std::size_t> objects;
  std::vector<const CodeChange*> greatest;
  for (const CodeChange& change : changes) {
    if (objects[kernel_of(change)]++ == 0) greatest.push_back(&change);
  }

  std::string out = "\n";
  const bool shows_all = changes.size() <= kMostInFull;
  const std::size_t shown = shows_all ? changes.size() : std::min(greatest.size(), kMostInFull / 2);
  for (std::size_t i = 0; i < shown; ++i) out += change_text(shows_all ? changes[i] : *greatest[i]);
  if (!shows_all)
    out += fmt::format("{} more changes are in --json and --html; --kernel chooses among them.\n\n",
                       changes.size() - shown);

  Table table({"kernel", "target", ">changes", "greatest in", "first stage", "why"});
  for (const CodeChange* change : greatest) {
    table.add({one_line(change->kernel), one_line(change->target), std::to_string(objects[kernel_of(*change)]),
               one_line(change->scenario + (change->variant == "default" ? "" : " / " + change->variant)),
               std::string(change->first_stage ? name_of(*change->first_stage) : "none"), why_of(*change)});
  }
  return out + "Kernels that changed most\n" + table.text("in --json");
}

std::string code_changes_json(const ReportDifference& difference, const std::vector<CodeChange>& changes) {
  return json_text(DifferenceWithCode{difference, changes}, kReportLayout) + '\n';
}

std::string code_changes_page(const ReportDifference& difference, const std::vector<CodeChange>& changes,
                              const std::string& title) {
  return page_of({"widgets.js", "code.js"}, fmt::format(R"({{"title":{},"difference":{}}})", json_text(title),
                                                        json_text(DifferenceWithCode{difference, changes})));
}

}  // namespace ksweep
