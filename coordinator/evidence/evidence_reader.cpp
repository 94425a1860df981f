#include "coordinator/evidence/evidence_reader.h"

#include "common/base/text.h"
#include "common/codec/json.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/content_hash.h"
#include "coordinator/formats/plain_json.h"

namespace ksweep {

EvidenceReader::EvidenceReader(const fs::path& report_folder, std::string prefix, std::vector<Finding>& findings)
    : folder_(report_folder / prefix), prefix_(std::move(prefix)), findings_(findings) {
  attempt(kIndexPath, [&] {
    const Json json = parse_plain_json(read_file(folder_ / kIndexPath));
    index_sha256_ = content_sha256(json);
    const auto index = from_json<Index>(json);
    version_ = index.schema_version;
    for (const auto& [path, sha256] : index.evidence) hashes_[path] = sha256;
  });
}

bool EvidenceReader::attempt(const std::string& file, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    give_up();
    return in(file).require(false, FindingKind::unreadable, "{}", one_line(error.what()));
  }
}

void EvidenceReader::check_hash(const std::string& path, const Digest& sha256) {
  if (!index_sha256_ || !loaded_.insert(path).second) return;
  const auto listed = hashes_.find(path);
  in(path).require(listed != hashes_.end() && listed->second == sha256, FindingKind::broken_seal,
                   "its content is not what {} lists", kIndexPath);
}

void EvidenceReader::load(const std::string& path, void* value, const JsonType& type) {
  const Json json = parse_plain_json(read_file(folder_ / path));
  if (!loaded_.contains(path)) check_hash(path, content_sha256(json));
  type.read(json, value);
}

}  // namespace ksweep
