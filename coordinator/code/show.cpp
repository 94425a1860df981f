#include "coordinator/code/show.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/base/text.h"
#include "coordinator/code/launch_code.h"

namespace ksweep {
namespace {

// Keeps the results whose name matches. Throws UsageError, with the names that there are, if none does.
void narrow(std::vector<const ResultRow*>& rows, std::string_view what, const std::string& glob,
            std::string ResultRow::* name) {
  std::set<std::string_view> names;
  for (const ResultRow* row : rows) names.insert(row->*name);
  std::erase_if(rows, [&](const ResultRow* row) { return !matches({glob}, row->*name); });
  if (!rows.empty()) return;
  const std::string near = suggestion(glob, std::vector(names.begin(), names.end()));
  throw UsageError("{}",
                   one_line(fmt::format("no {} matches `{}`{}", what, glob,
                                        near.empty() ? fmt::format("; there are {}", fmt::join(names, ", ")) : near)));
}

struct SharedListing {
  const LaunchRow* launch = nullptr;
  std::vector<std::string> users;
};

}  // namespace

std::vector<std::string> write_code(const ReportFile& report, const ShowOptions& options, const Write& write) {
  if (report.survey) throw UsageError("{} is a survey file, which holds no code", report.file.native());
  std::vector<const ResultRow*> rows;
  rows.reserve(report.report.results.size());
  for (const ResultRow& row : report.report.results) rows.push_back(&row);
  const std::pair<const char*, std::string ResultRow::*> parts[] = {
      {"kernel", &ResultRow::kernel}, {"scenario", &ResultRow::scenario}, {"variant", &ResultRow::variant}};
  for (std::size_t i = 0; i < std::min(options.globs.size(), std::size(parts)); ++i)
    narrow(rows, parts[i].first, options.globs[i], parts[i].second);
  if (!options.target.empty()) narrow(rows, "target", options.target, &ResultRow::target);

  std::vector<std::string> left_out;
  std::vector<SharedListing> listings;
  std::map<std::tuple<Digest, std::string, std::string>, std::size_t> positions;
  for (const ResultRow* row : rows) {
    const std::string name = name_of_result(*row, row->variant);
    if (row->launches().empty())
      left_out.push_back(one_line(fmt::format("{}: it has no code object{}", name, row->ok ? "" : ": " + row->reason)));
    for (std::size_t i = 0; i < row->steps.size(); ++i) {
      const auto& launch = row->steps[i].launch;
      if (!launch || !launch->object) continue;
      const auto kept = std::ranges::find(launch->stages, options.stage, &StageRow::stage);
      const auto [position, is_new] = positions.try_emplace(
          {launch->object, launch->symbol, kept != launch->stages.end() ? kept->path : ""}, listings.size());
      if (is_new) listings.push_back({&*launch});
      listings[position->second].users.push_back(
          one_line(row->steps.size() == 1
                       ? name
                       : fmt::format("{}, {}", name, name_of_step(i, StepKind::launch, source_name(launch->symbol)))));
    }
  }

  Disassembler disassembler(options.python);
  std::size_t written = 0;
  for (const auto& [launch, users] : listings) {
    std::string text = written > 0 ? "\n" : "";
    try {
      const Listing listing = LaunchCode(report, *launch).read(options.stage, disassembler);
      for (const std::string& user : users) text += fmt::format("{} {}\n", comment_mark(listing.dialect), user);
      text += printable_lines(listing.text) + (listing.text.ends_with('\n') ? "" : "\n");
    } catch (const Error& error) {
      left_out.push_back(fmt::format("{}: {}", users[0], error.what()));
      continue;
    }
    write(text);
    ++written;
  }
  if (written == 0) throw UsageError("{}", left_out.at(0));
  return left_out;
}

}  // namespace ksweep
