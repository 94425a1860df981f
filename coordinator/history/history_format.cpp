#include "coordinator/history/history_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/difference_format.h"
#include "coordinator/formats/page.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/table.h"

namespace ksweep {

KSWEEP_JSON(HistorySweep, KSWEEP_KEY("name", name, always), KSWEEP_KEY("id", sweep, flattened),
            KSWEEP_KEY("gated_on", gated_on, always))
KSWEEP_JSON(GateStep, KSWEEP_KEY("ratio", ratio, always), KSWEEP_KEY("interval", interval, always),
            KSWEEP_KEY("verdict", verdict, always))
KSWEEP_JSON(HistoryPoint, KSWEEP_KEY("sweep", sweep, always), KSWEEP_KEY("status", status, always),
            KSWEEP_KEY("code_object_sha256", object, always),
            KSWEEP_KEY_AS("resources", resources, always, resources_json_type),
            KSWEEP_KEY("median_us", median_us, always), KSWEEP_KEY("mode", mode, omit_if_empty),
            KSWEEP_KEY("toolchain", toolchain, omit_if_empty), KSWEEP_KEY("device", device, omit_if_empty),
            KSWEEP_KEY("object_changed", object_changed, omit_if_empty),
            KSWEEP_KEY("toolchain_changed", toolchain_changed, omit_if_empty),
            KSWEEP_KEY("device_changed", device_changed, omit_if_empty), KSWEEP_KEY("gate", gate, omit_if_empty),
            KSWEEP_KEY("chain", chain, omit_if_empty), KSWEEP_KEY("starts_chain", starts_chain, omit_if_empty))
KSWEEP_JSON(AddedUp, KSWEEP_KEY("ratio", ratio, always), KSWEEP_KEY("interval", interval, always),
            KSWEEP_KEY("changes", changes, always), KSWEEP_KEY("since", since, always))
KSWEEP_JSON(ResultHistory, KSWEEP_RESULT_KEYS, KSWEEP_KEY("added_up", added_up, always),
            KSWEEP_KEY("sweeps", sweeps, always))

namespace {

// The positions of the results, with those first that most call for attention.
std::vector<std::size_t> by_interest(const History& history) {
  std::vector<std::pair<std::tuple<bool, bool, double, std::ptrdiff_t>, std::size_t>> ranked;
  for (std::size_t i = 0; i < history.size(); ++i) {
    const ResultHistory result = history.result(i);
    const HistoryPoint& last = result.sweeps.back();
    const auto has_news = [&](const HistoryPoint& point) {
      return point.object_changed || point.status != last.status;
    };
    ranked.push_back({{!result.added_up, last.status == Status::ok, -last.chain.value_or(1),
                       -std::ranges::count_if(result.sweeps, has_news)},
                      i});
  }
  std::ranges::sort(ranked);
  std::vector<std::size_t> positions;
  positions.reserve(ranked.size());
  for (const auto& [interest, position] : ranked) positions.push_back(position);
  return positions;
}

std::string title_of(const ResultHistory& result) {
  return one_line(fmt::format("{}: {}{}", result.model, name_of_result(result, result.variant),
                              result.setting ? " (" + result.setting->device + ')' : ""));
}

std::string changes_of(const HistoryPoint& point, const HistoryPoint* before) {
  std::vector<std::string> parts;
  if (point.object_changed) parts.emplace_back("object");
  if (point.toolchain_changed) parts.push_back("toolchain: " + point.toolchain);
  if (point.device_changed) parts.push_back("device: " + point.device);
  if (point.starts_chain && before != nullptr) parts.emplace_back("a new chain");
  return one_line(fmt::format("{}", fmt::join(parts, "; ")));
}

std::string sweeps_table(const History& history, const ResultHistory& result) {
  Table table({"sweep", "started?", "status", "object?", ">registers?", ">spills?", ">shared?", ">code?", ">time?",
               ">gate?", "verdict?", ">chain?", "changed?"});
  for (const HistoryPoint& point : result.sweeps) {
    const auto amount = [&](std::string_view name) {
      return std::ranges::count(point.resources, name, &Resource::name) > 0
                 ? std::to_string(amount_of(point.resources, name))
                 : "";
    };
    const HistorySweep& sweep = history.sweeps()[point.sweep];
    table.add({one_line(sweep.name), one_line(sweep.sweep.started), std::string(name_of(point.status)),
               point.object ? point.object.hex().substr(0, 12) : "", amount("registers"), amount("spills"),
               amount("shared_bytes"), amount("code_bytes"), point.median_us ? format_time(*point.median_us) : "",
               point.gate ? format_number(point.gate->ratio, 3) : "",
               std::string(point.gate ? name_of(point.gate->verdict) : ""), format_number(point.chain, 3),
               changes_of(point, &point == result.sweeps.data() ? nullptr : &point - 1)});
  }
  return fmt::format("{}\n{}\n", title_of(result), table.text("in --json"));
}

// A letter for each of the latest sweeps.
std::string marks_of(const History& history, const ResultHistory& result) {
  constexpr std::size_t kMostMarks = 40;
  std::string marks(history.sweeps().size(), '-');
  for (const HistoryPoint& point : result.sweeps)
    marks[point.sweep] = point.status != Status::ok ? 'x'
                         : point.toolchain_changed  ? (point.object_changed ? 'T' : 't')
                         : point.object_changed     ? 'o'
                                                    : '.';
  return marks.substr(marks.size() - std::min(marks.size(), kMostMarks));
}

std::string overview(const History& history, const std::vector<std::size_t>& positions) {
  Table table({"result", "latest sweeps", "status", ">first time?", ">last time?", ">chain?"});
  for (const std::size_t position : positions) {
    const ResultHistory result = history.result(position);
    std::vector<std::string> times;
    for (const HistoryPoint& point : result.sweeps) {
      if (!point.median_us) continue;
      times.resize(std::min<std::size_t>(times.size(), 1));
      times.push_back(format_time(*point.median_us));
    }
    times.resize(2);
    const HistoryPoint& last = result.sweeps.back();
    table.add({title_of(result), marks_of(history, result), std::string(name_of(last.status)), times[0], times[1],
               format_number(last.chain, 3)});
  }
  return table.text("in --json") +
         "  x not ok, o another object, t another toolchain, T both, - absent. --kernel and --scenario show each "
         "sweep.\n\n";
}

}  // namespace

std::string history_text(const History& history) {
  const std::vector<std::size_t> positions = by_interest(history);
  std::string out;
  if (history.size() > 1 && history.size() * history.sweeps().size() > Table::kMostRows) {
    out = overview(history, positions);
  } else {
    for (std::size_t i = 0; i < history.size(); ++i) out += sweeps_table(history, history.result(i));
  }

  Table slowdowns({"result", "since", ">changes", ">ratio", "interval"});
  std::size_t count = 0;
  for (const std::size_t position : positions) {
    const ResultHistory result = history.result(position);
    if (!result.added_up) break;
    const auto& [ratio, interval, changes, since] = *result.added_up;
    slowdowns.add({title_of(result), one_line(history.sweeps()[since].name), std::to_string(changes),
                   format_number(ratio, 3), format_interval(interval)});
    ++count;
  }
  if (count > 0)
    out += fmt::format("Slowdowns that were each too small for the gate, and have added up\n{}\n",
                       slowdowns.text("in --json"));
  const bool is_gated = std::ranges::any_of(
      history.sweeps(), [](const HistorySweep& sweep) { return static_cast<bool>(sweep.gated_on); });
  return out + fmt::format("{} in {}. Times from different sweeps drift; {}\n", counted(history.size(), "result"),
                           counted(history.sweeps().size(), "sweep"),
                           is_gated ? "the chain multiplies the gates' paired ratios, and does not."
                                    : "`run --against` gives paired ratios, which do not.");
}

void write_history_json(const History& history, const Write& write) {
  write(fmt::format("{{\n  \"schema_version\": 1,\n  \"sweeps\": {},\n  \"results\": [",
                    json_text(history.sweeps(), {.indented = 1, .level = 1})));
  for (std::size_t i = 0; i < history.size(); ++i)
    write(fmt::format("{}\n    {}", i > 0 ? "," : "", json_text(history.result(i))));
  write("\n  ]\n}\n");
}

std::string history_page(const History& history) {
  constexpr std::size_t kMostPoints = 50'000;
  std::vector<ResultHistory> results;
  for (const std::size_t position : by_interest(history)) {
    if (results.size() * history.sweeps().size() >= kMostPoints) break;
    results.push_back(history.result(position));
  }
  return page_of({"widgets.js", "history.js"}, fmt::format(R"({{"total":{},"sweeps":{},"results":{}}})", history.size(),
                                                           json_text(history.sweeps()), json_text(results)));
}

}  // namespace ksweep
