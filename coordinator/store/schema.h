#pragma once

#include "common/base/blob_store.h"
#include "common/model/plan.h"
#include "coordinator/store/database.h"

namespace ksweep {

constexpr std::uint64_t kStoreVersion = 3;

// Creates the tables, or brings those of an earlier version up to date, in one transaction. A store from a newer
// release is refused untouched.
void prepare_store(Database& database, const BlobStore& blobs, const fs::path& directory);

// Equal for submissions of the same plan.
Digest plan_key(const Plan& plan);

}  // namespace ksweep
