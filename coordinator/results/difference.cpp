#include "coordinator/results/difference.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace ksweep {
namespace {

struct NumberedLaunch : LaunchRow {
  std::size_t step = 0;  // from 1; 0 stands for a launch that this side lacks
};

std::vector<NumberedLaunch> launches_of(const ResultRow& row) {
  if (row.steps.empty()) return {{{row.symbol, row.object, row.resources}, 1}};
  std::vector<NumberedLaunch> launches;
  for (std::size_t i = 0; i < row.steps.size(); ++i) {
    if (row.steps[i].launch) launches.push_back({*row.steps[i].launch, i + 1});
  }
  return launches;
}

// Steps may have been added or removed. So launches of the same object and symbol are paired first, then those of the
// same symbol, and then the rest in their order.
std::vector<std::pair<NumberedLaunch, NumberedLaunch>> pair_launches(std::vector<NumberedLaunch> old,
                                                                     const std::vector<NumberedLaunch>& now) {
  std::vector<std::pair<NumberedLaunch, NumberedLaunch>> pairs(now.size());
  for (const int equal_parts : {2, 1, 0}) {
    for (std::size_t i = 0; i < now.size(); ++i) {
      if (pairs[i].first.step > 0) continue;
      pairs[i].second = now[i];
      const auto match = std::ranges::find_if(old, [&](const NumberedLaunch& was) {
        return (equal_parts < 1 || was.symbol == now[i].symbol) && (equal_parts < 2 || was.object == now[i].object);
      });
      if (match == old.end()) continue;
      pairs[i].first = *match;
      old.erase(match);
    }
  }
  for (const NumberedLaunch& removed : old) pairs.emplace_back(removed, NumberedLaunch{});
  return pairs;
}

struct NamedResult {
  ResultName name;
  std::string status;
  const ResultRow* row = nullptr;
};

// A merged report may have a result several times. The first that is not ok, or else the first, keeps the plain name.
std::vector<NamedResult> named_results(const ComparedReport& side) {
  std::vector<NamedResult> all;
  for (const ResultRow& row : side.report.results) {
    NamedResult& named = all.emplace_back(NamedResult{{row, row.variant}, std::string(name_of(row.status)), &row});
    if (!side.scans_returncode) continue;
    named.name.target = named.name.variant = "";
    if (!row.ok) named.status = "failed";
  }
  std::set<ResultName> names;
  for (const bool ok : {false, true}) {
    for (auto& [name, status, row] : all) {
      if (row->ok == ok && !names.insert(name).second) name.setting = {row->device, row->toolchain};
    }
  }
  return all;
}

const AmountChange* spills_of(const ResourceChange& change) {
  const auto found = std::ranges::find(change.changes, "spills", &AmountChange::name);
  return found == change.changes.end() ? nullptr : &*found;
}

class Comparer {
 public:
  ReportDifference run(const ComparedReport& before, const ComparedReport& after) {
    const std::vector<NamedResult> old_results = named_results(before);
    std::map<ResultName, const NamedResult*> unmatched;
    for (const NamedResult& result : old_results) unmatched[result.name] = &result;
    for (const NamedResult& result : named_results(after)) {
      if (const auto old = unmatched.extract(result.name)) {
        compare(*old.mapped(), result);
      } else {
        found_.added.push_back(with_status(std::nullopt, result));
      }
    }
    for (const NamedResult& result : old_results) {
      if (unmatched.contains(result.name)) found_.removed.push_back({result.name, result.status});
    }
    if (before.scans_returncode != after.scans_returncode) {
      found_.scans = {before.scans_returncode.value_or(0), after.scans_returncode.value_or(0)};
      found_.counts.new_failures += before.scans_returncode == 0 ? 1 : 0;
    }
    compare_toolchains(before.report.environments, after.report.environments);
    finish();
    return std::move(found_);
  }

 private:
  AddedResult with_status(std::optional<Status> before, const NamedResult& now) {
    const bool is_new = is_new_failure(before, now.row->status);
    found_.counts.new_failures += is_new ? 1 : 0;
    return {now.name, now.status, now.row->reason, is_new};
  }

  void compare(const NamedResult& old, const NamedResult& now) {
    ++found_.counts.matched;
    if (old.status != now.status) found_.statuses.push_back({with_status(old.row->status, now), old.status});
    if (!old.row->device.empty() && !now.row->device.empty() && old.row->device != now.row->device)
      devices_.insert({now.name.target, old.row->device, now.row->device});
    for (const TimingRow& timing : now.row->timing) {
      const auto before = std::ranges::find(old.row->timing, timing.mode, &TimingRow::mode);
      if (before == old.row->timing.end() || before->median_us <= 0) continue;
      found_.times.push_back({now.name, timing.mode, before->median_us, timing.median_us,
                              timing.median_us / before->median_us, old.row->objects() == now.row->objects()});
    }
    if (old.row->object && now.row->object) compare_steps(*old.row, now);
  }

  // A launch that only one side has counts as a changed object. One that did not build does not.
  void compare_steps(const ResultRow& old, const NamedResult& now) {
    const bool names_steps = std::max(old.steps.size(), now.row->steps.size()) > 1;
    const std::size_t changes_before = found_.objects.size();
    for (const auto& [was, is] : pair_launches(launches_of(old), launches_of(*now.row))) {
      if ((was.step > 0 && !was.object) || (is.step > 0 && !is.object)) continue;
      const std::uint64_t step = !names_steps ? 0 : is.step > 0 ? is.step : was.step;
      if (was.object != is.object || was.symbol != is.symbol)
        found_.objects.push_back({now.name, step, was.object, is.object, was.symbol, is.symbol});
      compare_resources(was.resources, is.resources, {now.name, step});
    }
    found_.counts.objects += found_.objects.size() > changes_before ? 1 : 0;
  }

  void compare_resources(const std::vector<Resource>& old, const std::vector<Resource>& now, ResourceChange change) {
    for (const auto& [name, amount] : now) {
      const auto before = std::ranges::find(old, name, &Resource::name);
      if (before != old.end() && before->amount != amount) change.changes.push_back({name, before->amount, amount});
    }
    if (change.changes.empty()) return;
    change.new_spills = spills_of(change) != nullptr && spills_of(change)->before == 0;
    found_.counts.new_spills += change.new_spills ? 1 : 0;
    found_.resources.push_back(std::move(change));
  }

  // Of several toolchains for one need, the last that a report lists counts.
  void compare_toolchains(const Environments& before, const Environments& after) {
    std::map<std::tuple<Language, std::string, std::string>, std::array<const PinRow*, 2>> pins;
    for (const ToolchainRow& pin : before.toolchains) pins[{pin.language.value(), pin.target, pin.name}][0] = &pin;
    for (const ToolchainRow& pin : after.toolchains) pins[{pin.language.value(), pin.target, pin.name}][1] = &pin;
    for (const auto& [need, both] : pins) {
      const auto [old, now] = both;
      if (old == nullptr || now == nullptr || (old->description == now->description && old->identity == now->identity))
        continue;
      found_.toolchains.push_back({now->language.value(), now->target, old->description, now->description,
                                   old->identity, now->identity, now->name});
    }
  }

  // Puts what matters most first.
  void finish() {
    std::ranges::stable_partition(found_.added, &AddedResult::new_failure);
    std::ranges::stable_partition(found_.statuses, &StatusChange::new_failure);
    std::ranges::stable_sort(found_.resources, {}, [](const ResourceChange& change) {
      const AmountChange* spills = spills_of(change);
      return change.new_spills ? 0 : spills != nullptr && spills->after > spills->before ? 1 : 2;
    });
    std::ranges::stable_sort(found_.times, {}, [](const TimeChange& change) { return -change.ratio; });
    found_.devices.assign(devices_.begin(), devices_.end());
    found_.counts.added = found_.added.size();
    found_.counts.removed = found_.removed.size();
    found_.counts.statuses = found_.statuses.size();
  }

  ReportDifference found_;
  std::set<DeviceChange> devices_;
};

}  // namespace

ReportDifference difference_of(const ComparedReport& before, const ComparedReport& after) {
  return Comparer().run(before, after);
}

std::pair<Report, Report> split_by_toolchain(const Report& report) {
  std::map<std::tuple<CaseName, std::string, std::string>, const ResultRow*> by_name;
  for (const ResultRow& row : report.results) by_name[{row, row.variant, row.source}] = &row;
  Report before{.code_objects = report.code_objects};
  Report after = before;
  std::set<std::tuple<std::string, Digest, Digest>> toolchains;
  for (const ResultRow& row : report.results) {
    const auto counterpart = by_name.find({row, row.counterpart, row.source});
    if (counterpart == by_name.end()) continue;
    ResultRow& old = before.results.emplace_back(*counterpart->second);
    old.variant = row.variant;
    // The report's own comparisons have the verdicts on these times.
    old.timing.clear();
    after.results.push_back(row);
    toolchains.emplace(row.toolchain_name, old.toolchain, row.toolchain);
  }
  for (const auto& [name, old, now] : toolchains) {
    for (ToolchainRow pin : report.environments.toolchains) {
      pin.name = name;
      if (pin.identity == old) before.environments.toolchains.push_back(pin);
      if (pin.identity == now) after.environments.toolchains.push_back(pin);
    }
  }
  return {std::move(before), std::move(after)};
}

}  // namespace ksweep
