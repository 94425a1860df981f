#include "coordinator/folder/evidence_files.h"

#include <fmt/core.h>

#include "common/codec/stored_json.h"

namespace ksweep {

KSWEEP_JSON(CaseEvidence, KSWEEP_KEY("planned", planned, required), KSWEEP_KEY("record", record, always))
KSWEEP_JSON(Sources, KSWEEP_KEY("manifest", manifest, always), KSWEEP_KEY("files", files, always))
KSWEEP_JSON(CasesFile, KSWEEP_KEY("cases", cases, always), KSWEEP_KEY("sources", sources, always))
KSWEEP_JSON(FileHash, KSWEEP_KEY("path", path, required), KSWEEP_KEY("sha256", sha256, always))
KSWEEP_JSON(Index, KSWEEP_KEY("schema_version", schema_version, required), KSWEEP_KEY("evidence", evidence, required),
            KSWEEP_KEY("files", files, always))

std::string cases_path(std::size_t batch) { return fmt::format("evidence/cases-{:04}.json", batch); }

}  // namespace ksweep
