#include "coordinator/merge/join_case.h"

#include <algorithm>
#include <deque>
#include <set>

#include "coordinator/report/rows.h"

namespace ksweep {
namespace {

constexpr std::array kSettingKeys = {"device", "toolchain"};

// Whether it passed the stage at which the other failed.
bool contradicts(const Json& result, const Json& failure) {
  return is_ok(result) && (result.contains("validation") || failure.at("code_object_sha256").is_null() ||
                           (result.contains("imported") && failure.contains("imported")));
}

bool has_failed_its_gate(const Claim& claim) {
  return member(member(*claim.row, "against"), "new_failure") == true ||
         std::ranges::any_of(claim.by->said->rows.comparisons, [&](const Json& row) {
           return is_regression(row) && row.at("candidate") == claim.row->at("variant");
         });
}

// A failure or a regression is never outvoted, and work that was asked for is not done by a sweep that stopped at an
// earlier stage.
auto weight_of(const Claim& claim) {
  return std::tuple(has_failed(*claim.row), has_failed_its_gate(claim), claim.by->said->until, is_ok(*claim.row),
                    claim.row->contains("timing"), claim.by);
}

// By device and toolchain. A claim that lacks one joins the first that it does not differ from.
std::vector<std::vector<Claim>> by_setting(std::vector<Claim> claims) {
  const auto unknowns = [](const Claim& claim) {
    return std::ranges::count_if(kSettingKeys, [&](const char* key) { return claim.row->at(key).is_null(); });
  };
  std::ranges::stable_sort(claims, {}, unknowns);
  std::vector<std::vector<Claim>> settings;
  for (const Claim& claim : claims) {
    const auto found = std::ranges::find_if(settings, [&](const std::vector<Claim>& setting) {
      return std::ranges::all_of(kSettingKeys, [&](const char* key) {
        return claim.row->at(key).is_null() || claim.row->at(key) == setting[0].row->at(key);
      });
    });
    (found == settings.end() ? settings.emplace_back() : *found).push_back(claim);
  }
  return settings;
}

const Json* result_named(const Testimony& testimony, const std::string& variant) {
  const Json::array_t& results = testimony.said->rows.results;
  const auto found = std::ranges::find_if(results, [&](const Json& row) { return text(row, "variant") == variant; });
  return found == results.end() ? nullptr : &*found;
}

Json from_source(const Testimony& testimony, Json row) {
  if (row.contains("evidence"))
    row["evidence"] = fmt::format("{}{}/{}", kSourcesFolder, testimony.source, text(row, "evidence"));
  row["source"] = testimony.source;
  return row;
}

class CaseJoiner {
 public:
  CaseJoiner(const std::vector<Testimony>& testimonies, Json::array_t& disagreements)
      : testimonies_(testimonies), disagreements_(disagreements) {}

  CaseRows join() {
    name_baseline();
    std::vector<std::string> variants;
    std::map<std::string, std::vector<Claim>> claims;
    for (const Testimony& testimony : testimonies_) {
      rows_.inventory = testimony.said->rows.inventory;
      rows_.scans.add(testimony.said->rows.scans);
      for (const Json& said : testimony.said->rows.results) {
        const Json& row = said.contains("imported") ? as_baseline(said) : said;
        std::vector<Claim>& same = claims[text(row, "variant")];
        if (same.empty()) variants.push_back(text(row, "variant"));
        same.push_back({&testimony, &row});
      }
    }
    for (const std::string& variant : variants) join_variant(claims[variant]);
    choose_baseline();
    join_comparisons();
    join_tuning();
    return std::move(rows_);
  }

 private:
  // The latest source's, and surveys come first.
  void name_baseline() {
    const CaseRows& latest = testimonies_.back().said->rows;
    baseline_ = text(latest.results.at(latest.baseline), "variant");
  }

  // A survey has only baselines, and does not know their names.
  const Json& as_baseline(const Json& imported) {
    Json& row = renamed_.emplace_back(imported);
    row["variant"] = baseline_;
    return row;
  }

  void join_variant(const std::vector<Claim>& claims) {
    for (const Claim& claim : claims) {
      if (!has_failed(*claim.row) ||
          std::ranges::none_of(claims, [&](const Claim& other) { return contradicts(*other.row, *claim.row); }))
        continue;
      disagreements_.push_back(disagreement("status", "it is both ok and " + text(*claim.row, "status"), claims));
      break;
    }
    for (const std::vector<Claim>& setting : by_setting(claims)) {
      std::set<std::string> objects;
      for (const Claim& claim : setting) objects.insert(text(*claim.row, "code_object_sha256"));
      objects.erase("");
      if (objects.size() > 1)
        disagreements_.push_back(
            disagreement("object", fmt::format("it has {} different code objects", objects.size()), setting));
      const Claim& chosen = *std::ranges::max_element(setting, {}, weight_of);
      const std::string& variant = text(*chosen.row, "variant");
      chosen_.emplace(chosen.by, variant);
      if (has_failed(*chosen.row)) {
        for (const Claim& claim : setting) failed_.emplace(claim.by, variant);
      }
      rows_.results.push_back(from_source(*chosen.by, *chosen.row));
    }
  }

  // For the survey file. Where it failed on any device, it is that result.
  void choose_baseline() {
    const auto order = [&](const Json& row) { return std::pair(text(row, "variant") != baseline_, is_ok(row)); };
    rows_.baseline = std::ranges::min_element(rows_.results, {}, order) - rows_.results.begin();
  }

  void join_comparisons() {
    std::map<std::string, std::vector<Claim>> rivals;
    for (const Testimony& testimony : testimonies_) {
      for (const Json& row : testimony.said->rows.comparisons) {
        if (chosen_.contains({&testimony, text(row, "candidate")}) &&
            !failed_.contains({&testimony, text(row, "baseline")}))
          rows_.comparisons.push_back(from_source(testimony, row));
        if (row.at("verdict") != "faster" && row.at("verdict") != "slower") continue;
        const Json* baseline = result_named(testimony, text(row, "baseline"));
        if (baseline == nullptr) continue;
        rivals[key_from(row, std::array{"device", "mode", "candidate", "baseline"}) +
               text(*baseline, "code_object_sha256") +
               text(*result_named(testimony, text(row, "candidate")), "code_object_sha256")]
            .push_back({&testimony, &row});
      }
    }
    for (const auto& [key, claims] : rivals) {
      const Json& first = *claims[0].row;
      if (std::ranges::all_of(claims,
                              [&](const Claim& claim) { return claim.row->at("verdict") == first.at("verdict"); }))
        continue;
      disagreements_.push_back(
          disagreement("verdict", "it is both faster and slower than " + text(first, "baseline"), claims));
    }
  }

  // For each device, the latest that found a best.
  void join_tuning() {
    std::map<std::string, Claim> latest;
    for (const Testimony& testimony : testimonies_) {
      for (const Json& row : testimony.said->rows.tuning) {
        Claim& claim = latest[text(row, "device")];
        if (claim.row == nullptr || claim.row->at("best").is_null() || !row.at("best").is_null())
          claim = {&testimony, &row};
      }
    }
    if (latest.size() > 1) latest.erase("");
    for (const auto& [device, claim] : latest) {
      Json& row = rows_.tuning.emplace_back(from_source(*claim.by, *claim.row));
      if (!failed_.contains({claim.by, text(row, "variant")})) continue;
      for (const char* key : {"best", "variant", "ratio", "interval", "verdict"}) row[key] = nullptr;
    }
  }

  const std::vector<Testimony>& testimonies_;
  Json::array_t& disagreements_;
  CaseRows rows_;
  std::string baseline_;
  std::deque<Json> renamed_;
  // Variants, of each testimony: those that the merged report has, and those that failed in any like it.
  std::set<std::pair<const Testimony*, std::string>> chosen_;
  std::set<std::pair<const Testimony*, std::string>> failed_;
};

}  // namespace

CaseRows join_case(const std::vector<Testimony>& testimonies, Json::array_t& disagreements) {
  return CaseJoiner(testimonies, disagreements).join();
}

Json disagreement(std::string_view kind, const std::string& reason, const std::vector<Claim>& claims) {
  const Json& first = *claims.at(0).row;
  Json entry = picked(first, kCaseKeys);
  entry["variant"] = first.at(first.contains("candidate") ? "candidate" : "variant");
  entry["kind"] = kind;
  entry["reason"] = reason;
  for (const auto& [by, row] : claims) {
    Json& claim = entry["claims"].emplace_back(Json{{"source", by->source}});
    for (const char* key :
         {"kernel", "scenario", "device", "toolchain", "status", "verdict", "median", "reason", "code_object_sha256"}) {
      if (row->contains(key)) claim[key] = row->at(key);
    }
  }
  return entry;
}

}  // namespace ksweep
