#include "coordinator/history/history.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "common/base/error.h"
#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"

namespace ksweep {
namespace {

// Where a result stands in its chain of gates.
struct Link {
  double ratio = 1;
  // The rest is of the changes that were too small for a verdict, as logarithms. Their errors are independent.
  double small_sum = 0;
  double squared_errors = 0;
  std::uint32_t small_changes = 0;
  double min_effect = 0;
  std::uint32_t since = 0;
};

std::optional<AddedUp> added_up_at(const Link& link) {
  const double error = std::sqrt(link.squared_errors);
  const AddedUp sum{std::exp(link.small_sum),
                    {std::exp(link.small_sum - error), std::exp(link.small_sum + error)},
                    link.small_changes,
                    link.since};
  return sum.changes > 1 && sum.ratio > 1 + link.min_effect && sum.interval.low > 1 ? std::optional(sum) : std::nullopt;
}

// Marks a change from the last value that was known.
template <class T>
bool has_changed(std::optional<T>& last, const T& value, bool is_known) {
  return is_known && std::exchange(last, value).value_or(value) != value;
}

}  // namespace

History::Entry History::entry_of(const ResultRow& row, const ComparisonRow* to_previous) {
  Entry entry{.object = row.object, .status = row.status};
  std::string key;
  for (const LaunchRow* launch : row.launches()) append_all(key, launch->object, launch->symbol);
  if (!key.empty()) entry.code = std::hash<std::string>{}(key);
  for (const auto& [name, value] : row.params) append_all(key, name, to_text(value));
  entry.params = std::hash<std::string>{}(key);
  if (const auto timings = row.timings_by_preference(); !timings.empty()) {
    entry.median_us = timings[0]->median_us;
    entry.mode = timings[0]->mode;
  }
  if (to_previous == nullptr) return entry;
  entry.ratio = to_previous->has_shortcut() ? to_previous->new_inputs->ratio : to_previous->median;
  entry.verdict = to_previous->verdict;
  entry.min_effect = static_cast<float>(to_previous->min_effect);
  if (to_previous->interval && !to_previous->has_shortcut()) {
    entry.low = static_cast<float>(to_previous->interval->low);
    entry.high = static_cast<float>(to_previous->interval->high);
  }
  return entry;
}

void History::add(std::size_t position, std::string name, const Report& report) {
  std::multimap<std::pair<CaseName, std::string>, const ComparisonRow*> to_previous;
  for (const ComparisonRow& row : report.comparisons) {
    if (row.is_to_previous()) to_previous.emplace(std::pair(row.case_name(), row.candidate), &row);
  }
  std::map<Digest, std::string> versions;
  for (const ToolchainRow& toolchain : report.environments.toolchains)
    versions[toolchain.identity] = toolchain.description;

  const std::scoped_lock lock(adding_);
  sweeps_.at(position) = {std::move(name), report.sweep, report.against ? report.against->evidence_sha256 : Digest{}};
  for (const ResultRow& row : report.results) {
    if (!matches(kernels_, row.kernel) || !matches(scenarios_, row.scenario)) continue;
    // Of several modes, the one that stands for the result.
    const ComparisonRow* compared = nullptr;
    const auto timings = row.timings_by_preference();
    for (auto [next, end] = to_previous.equal_range({row, row.variant}); next != end; ++next) {
      if (next->second->source == row.source &&
          (compared == nullptr || (!timings.empty() && next->second->mode == timings[0]->mode)))
        compared = next->second;
    }
    Entry entry = entry_of(row, compared);
    entry.sweep = position;
    std::vector<Resource> resources;
    for (const LaunchRow* launch : row.launches()) keep_largest(resources, launch->resources);
    std::string key;
    for (const auto& [resource, amount] : resources) append_all(key, resource, amount);
    entry.resources = resources_.add(key, resources);
    entry.toolchain = toolchains_.add(std::string(row.toolchain.view()), versions[row.toolchain]);
    entry.device = devices_.add(row.device, row.device);

    // A merged report may have a result on several devices.
    ResultName followed{row, row.variant};
    if (const auto& known = by_name_[followed]; !known.empty() && known.back().sweep == position)
      followed.setting = {row.device, row.toolchain};
    by_name_[followed].push_back(entry);
  }
}

void History::finish() {
  std::vector<std::uint32_t> order(sweeps_.size());
  std::iota(order.begin(), order.end(), 0);
  // A survey file has no time, so the order that was given then holds.
  if (std::ranges::none_of(sweeps_, [](const HistorySweep& one) { return one.sweep.started.empty(); }))
    std::ranges::stable_sort(order, {},
                             [&](std::uint32_t i) { return std::tie(sweeps_[i].sweep.started, sweeps_[i].sweep.id); });
  std::vector<std::uint32_t> places(order.size());
  std::vector<HistorySweep> sorted;
  std::map<Digest, std::string> names;
  for (const std::uint32_t i : order) {
    const auto [first, is_new] = names.emplace(sweeps_[i].sweep.evidence_sha256, sweeps_[i].name);
    if (!is_new && first->first)
      throw UsageError("{} and {} are the same sweep; name it once", one_line(first->second),
                       one_line(sweeps_[i].name));
    places[i] = sorted.size();
    sorted.push_back(sweeps_[i]);
  }
  sweeps_ = std::move(sorted);
  for (auto& followed : by_name_) {
    for (Entry& entry : followed.second) entry.sweep = places[entry.sweep];
    std::ranges::stable_sort(followed.second, {}, &Entry::sweep);
    results_.push_back(&followed);
  }
}

// Each gate's ratio is to the report that it names, which need not be the one before it, nor one of the history's.
void History::add_chain(const std::vector<Entry>& entries, ResultHistory& history) const {
  std::map<Digest, Link> links;
  std::optional<Link> last;
  const Entry* last_ok = nullptr;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const HistorySweep& sweep = sweeps_[entry.sweep];
    HistoryPoint& point = history.sweeps[i];
    if (entry.status != Status::ok) continue;
    Link link{.since = entry.sweep};
    if (entry.ratio > 0) {
      const auto [earlier, is_new] = links.try_emplace(sweep.gated_on, link);
      point.starts_chain = is_new;
      link = earlier->second;
      link.ratio *= entry.ratio;
      if (entry.verdict == Verdict::faster) {
        link.small_sum = std::max(link.small_sum + std::log(entry.ratio), std::min(link.small_sum, 0.0));
      } else if (entry.low > 0 && entry.ratio <= 1 + entry.min_effect &&
                 (entry.verdict == Verdict::same || entry.verdict == Verdict::unsure)) {
        link.small_sum += std::log(entry.ratio);
        link.squared_errors +=
            std::pow(std::max(std::log(entry.high / entry.ratio), std::log(entry.ratio / entry.low)), 2);
        link.min_effect = entry.min_effect;
        ++link.small_changes;
      }
    } else if (last && last_ok->params == entry.params && (last_ok == &entries[i - 1] || last_ok->code == entry.code) &&
               !point.device_changed) {
      link = *last;
    } else {
      point.starts_chain = true;
    }
    point.chain = link.ratio;
    last_ok = &entry;
    last = links[sweep.sweep.evidence_sha256] = link;
  }
  if (last) history.added_up = added_up_at(*last);
  if (std::ranges::any_of(history.sweeps, [](const HistoryPoint& point) { return point.gate.has_value(); })) return;
  for (HistoryPoint& point : history.sweeps) std::tie(point.chain, point.starts_chain) = std::pair(std::nullopt, false);
}

ResultHistory History::result(std::size_t position) const {
  const auto& [name, entries] = *results_.at(position);
  ResultHistory history{name};
  std::optional<std::size_t> code;
  std::optional<std::uint32_t> toolchain;
  std::optional<std::uint32_t> device;
  history.sweeps.reserve(entries.size());
  for (const Entry& entry : entries) {
    HistoryPoint& point = history.sweeps.emplace_back(
        HistoryPoint{entry.sweep, entry.status, entry.object, resources_.at(entry.resources)});
    if (entry.median_us > 0) std::tie(point.median_us, point.mode) = std::pair(entry.median_us, entry.mode);
    point.toolchain = toolchains_.at(entry.toolchain);
    point.device = devices_.at(entry.device);
    point.object_changed = has_changed(code, entry.code, entry.code != 0);
    point.toolchain_changed = has_changed(toolchain, entry.toolchain, !point.toolchain.empty());
    point.device_changed = has_changed(device, entry.device, !point.device.empty());
    if (entry.ratio > 0)
      point.gate = {entry.ratio, entry.low > 0 ? std::optional(Interval{entry.low, entry.high}) : std::nullopt,
                    entry.verdict};
  }
  add_chain(entries, history);
  return history;
}

}  // namespace ksweep
