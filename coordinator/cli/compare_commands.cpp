// The commands that show code, and that set reports side by side.
#include <atomic>
#include <future>
#include <thread>

#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/code/code_format.h"
#include "coordinator/folder/open_report.h"
#include "coordinator/folder/sweep_report.h"
#include "coordinator/formats/difference_format.h"
#include "coordinator/history/history_format.h"

namespace ksweep {
namespace {

std::pair<ReportFile, ReportFile> sides_of(const DiffOptions& options) {
  if (!options.after.empty()) return open_comparable(options.before, options.after);
  const ReportFile whole = open_report(options.before);
  auto [before, after] = split_by_toolchain(whole.report);
  if (after.results.empty())
    throw UsageError("{} compares no toolchains; name a second report, or sweep with --compare-toolchains",
                     options.before.native());
  return {{whole.file, std::move(before)}, {whole.file, std::move(after)}};
}

// Fails before the work if the page could not be written.
void check_page(const fs::path& page) {
  if (page.empty()) return;
  if (std::error_code ignored; fs::is_directory(page, ignored))
    throw UsageError("--html names a file, and {} is a folder", page.native());
  if (std::error_code ignored; fs::exists(page, ignored) && !page.extension().native().starts_with(".htm"))
    throw UsageError("--html would replace {}, which is no page", page.native());
  check_output_folder(fs::absolute(page).parent_path(), "the page");
}

void write_page(const fs::path& page, const std::string& html) {
  fs::create_directories(fs::absolute(page).parent_path());
  write_file(fs::absolute(page), html);
  print(fmt::format("Page: {}\n", page.native()));
}

constexpr const char* kNoMatch = "no result matches --kernel and --scenario";

}  // namespace

int diff_command(const DiffOptions& options) {
  check_page(options.page);
  auto [before, after] = sides_of(options);
  if (options.code && before.survey) throw UsageError("--code needs report folders, and a survey file holds no code");
  std::size_t dropped = 0;
  for (ReportFile* side : {&before, &after}) {
    dropped += std::erase_if(side->report.results, [&](const ResultRow& row) {
      return !matches(options.kernels, row.kernel) || !matches(options.scenarios, row.scenario);
    });
  }
  if (dropped > 0 && before.report.results.empty() && after.report.results.empty()) throw UsageError("{}", kNoMatch);
  const auto side_of = [](const ReportFile& read) {
    return ComparedReport{read.report, read.survey ? std::optional(read.survey->scans.returncode) : std::nullopt};
  };
  const ReportDifference difference = difference_of(side_of(before), side_of(after));
  if (!options.code) {
    print(options.as_json ? difference_json(difference) : difference_text(difference));
  } else if (const auto changes = code_changes(before, after, difference.objects, *options.code);
             !options.page.empty()) {
    const std::string title =
        options.before.native() + (options.after.empty() ? "" : " against " + options.after.native());
    write_page(options.page, code_changes_page(difference, changes, title));
  } else {
    print(options.as_json ? code_changes_json(difference, changes)
                          : difference_text(difference, /*lists_objects=*/false) + code_changes_text(changes));
  }
  return difference.counts.new_failures == 0 ? kExitOk : kExitNotOk;
}

int show_command(const fs::path& report, const ShowOptions& options) {
  for (const std::string& why : write_code(open_report(report), options, print))
    std::fprintf(stderr, "Left out: %s\n", why.c_str());
  return kExitOk;
}

int history_command(SweepSource store, const HistoryOptions& options) {
  constexpr unsigned kMostAtOnce = 4;  // which bounds the memory
  check_page(options.page);
  History history(options.sources.size(), options.kernels, options.scenarios);
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads(std::clamp(std::thread::hardware_concurrency(), 1U, kMostAtOnce));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (std::size_t i = 0; (i = next++) < options.sources.size();) {
        if (const auto& [name, sweep] = options.sources[i]; sweep == 0)
          history.add(i, name, open_report(name, "", Detail::without_rounds).report);
      }
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  for (std::size_t i = 0; i < options.sources.size(); ++i) {
    store.sweep = options.sources[i].second;
    if (store.sweep == 0) continue;
    read_sweep(store, [&](Archive& archive, const Snapshot& snapshot) {
      history.add(i, std::to_string(snapshot.sweep.id), whole_report(archive, snapshot));
      return kExitOk;
    });
  }
  history.finish();
  if (history.size() == 0 && options.kernels.size() + options.scenarios.size() > 0) throw UsageError("{}", kNoMatch);

  if (options.as_json) {
    write_history_json(history, print);
  } else if (!options.page.empty()) {
    write_page(options.page, history_page(history));
  } else {
    print(history_text(history));
  }
  return kExitOk;
}

}  // namespace ksweep
