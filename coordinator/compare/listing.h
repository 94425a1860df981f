// Reports and survey files, in one form.
#pragma once

#include <map>

#include "common/files.h"
#include "common/json.h"

namespace ksweep {

struct Listing {
  // What a file does not say is null.
  struct Result {
    Json name;  // model, spec, kernel, scenario, target and variant
    std::string status;
    Json reason;
    Json object;
    Json symbol;
    Json device;
    std::map<std::string, std::uint64_t> resources;
    std::map<std::string, double> microseconds;  // by mode
  };

  struct Toolchain {
    std::string version;
    std::string sha256;
    bool operator==(const Toolchain&) const = default;
  };

  std::vector<Result> results;
  std::map<std::pair<std::string, std::string>, Toolchain> toolchains;  // by language and target
  std::optional<std::int64_t> scans_returncode;                         // of a survey
};

// Each is a report's folder, its report.json or a survey file. Beside a survey, a report is read as its own survey of
// that model. Throws UsageError.
std::pair<Listing, Listing> read_listings(const fs::path& before, const fs::path& after);

}  // namespace ksweep
