#include "coordinator/compare/difference.h"

#include <algorithm>
#include <set>

#include "coordinator/course/gate.h"

namespace ksweep {
namespace {

using Result = Listing::Result;

// A survey says only that a pair failed.
Status status_of(const Result& result) { return enum_named<Status>(result.status).value_or(Status::crashed); }

Json row_of(const Result& result, const Json& more) {
  Json row = result.name;
  row.update(more);
  return row;
}

class Comparer {
 public:
  Json run(const Listing& before, const Listing& after) {
    std::map<std::string, const Result*> unmatched;
    for (const Result& result : before.results) unmatched[dump(result.name)] = &result;
    std::size_t matched = 0;
    for (const Result& result : after.results) {
      if (const auto found = unmatched.extract(dump(result.name))) {
        ++matched;
        compare(*found.mapped(), result);
      } else {
        added_.push_back(row_of(
            result,
            {{"status", result.status}, {"reason", result.reason}, {"new_failure", note(std::nullopt, result)}}));
      }
    }
    Json removed = Json::array();
    for (const Result& result : before.results) {
      if (unmatched.contains(dump(result.name))) removed.push_back(row_of(result, {{"status", result.status}}));
    }
    Json scans;
    if (before.scans_returncode != after.scans_returncode) {
      scans = {{"old", to_json(before.scans_returncode)}, {"new", to_json(after.scans_returncode)}};
      new_failures_ += before.scans_returncode == 0 ? 1 : 0;
    }
    put_first(added_, "new_failure");
    put_first(statuses_, "new_failure");
    std::ranges::stable_sort(resources_, {}, [](const Json& row) {
      const Json spills = row.at("changes").value("spills", Json{{"old", 0}, {"new", 0}});
      return std::pair(row.at("new_spills") != true, spills.at("new") <= spills.at("old"));
    });
    std::ranges::stable_sort(times_, {}, [](const Json& row) { return -row.at("ratio").get<double>(); });
    Json devices = Json::array();
    for (const auto& [target, old, now] : devices_) devices.push_back({{"target", target}, {"old", old}, {"new", now}});
    return {{"schema_version", 1},
            {"counts",
             {{"matched", matched},
              {"added", added_.size()},
              {"removed", removed.size()},
              {"statuses", statuses_.size()},
              {"objects", objects_.size()},
              {"new_spills",
               std::ranges::count_if(resources_, [](const Json& row) { return row.at("new_spills") == true; })},
              {"new_failures", new_failures_}}},
            {"added", added_},
            {"removed", removed},
            {"statuses", statuses_},
            {"objects", objects_},
            {"resources", resources_},
            {"toolchains", toolchains(before, after)},
            {"devices", devices},
            {"scans", scans},
            {"times", times_}};
  }

 private:
  static void put_first(Json::array_t& rows, const char* flag) {
    std::ranges::stable_partition(rows, [&](const Json& row) { return row.at(flag) == true; });
  }

  static Json toolchains(const Listing& before, const Listing& after) {
    Json rows = Json::array();
    for (const auto& [need, now] : after.toolchains) {
      const auto old = before.toolchains.find(need);
      if (old == before.toolchains.end() || old->second == now) continue;
      rows.push_back({{"language", need.first},
                      {"target", need.second},
                      {"old", old->second.version},
                      {"new", now.version},
                      {"old_sha256", old->second.sha256},
                      {"new_sha256", now.sha256}});
    }
    return rows;
  }

  bool note(std::optional<Status> before, const Result& result) {
    const bool is_new = is_new_failure(before, status_of(result));
    new_failures_ += is_new ? 1 : 0;
    return is_new;
  }

  void compare(const Result& old, const Result& now) {
    if (old.status != now.status) {
      statuses_.push_back(row_of(now, {{"old", old.status},
                                       {"new", now.status},
                                       {"reason", now.reason},
                                       {"new_failure", note(status_of(old), now)}}));
    }
    if (!old.device.is_null() && !now.device.is_null() && old.device != now.device)
      devices_.emplace(now.name.at("target"), old.device, now.device);
    for (const auto& [mode, microseconds] : now.microseconds) {
      const auto before = old.microseconds.find(mode);
      if (before == old.microseconds.end() || before->second <= 0) continue;
      times_.push_back(row_of(now, {{"mode", mode},
                                    {"old_us", before->second},
                                    {"new_us", microseconds},
                                    {"ratio", microseconds / before->second},
                                    {"same_object", old.object == now.object}}));
    }
    if (old.object.is_null() || now.object.is_null()) return;
    if (old.object != now.object || old.symbol != now.symbol) {
      objects_.push_back(row_of(
          now, {{"old", old.object}, {"new", now.object}, {"old_symbol", old.symbol}, {"new_symbol", now.symbol}}));
    }
    compare_resources(old, now);
  }

  void compare_resources(const Result& old, const Result& now) {
    Json changes = Json::object();
    for (const auto& [name, amount] : now.resources) {
      const auto before = old.resources.find(name);
      if (before != old.resources.end() && before->second != amount)
        changes[name] = {{"old", before->second}, {"new", amount}};
    }
    if (changes.empty()) return;
    const bool has_new_spills = changes.contains("spills") && changes["spills"]["old"] == 0;
    resources_.push_back(row_of(now, {{"new_spills", has_new_spills}, {"changes", changes}}));
  }

  Json::array_t added_;
  Json::array_t statuses_;
  Json::array_t objects_;
  Json::array_t resources_;
  Json::array_t times_;
  std::set<std::tuple<Json, Json, Json>> devices_;
  std::size_t new_failures_ = 0;
};

}  // namespace

Json difference_of(const Listing& before, const Listing& after) { return Comparer().run(before, after); }

}  // namespace ksweep
