#include "coordinator/store/garbage.h"

#include <algorithm>
#include <unordered_set>

namespace ksweep {

// Rows go first, so that an interruption leaves only blobs for the next time. A blob that is on its way to a sweep or a
// result is asked for again if it is removed.
Collected collect_garbage(Store& store, const Collect& wanted) {
  constexpr double kLongestAge = 1e10;
  Database& database = store.database();
  const auto age =
      static_cast<std::uint64_t>(wanted.older_than_seconds > 0 ? std::min(wanted.older_than_seconds, kLongestAge) : 0);
  std::unordered_set<SweepId> old;
  database.run(
      "SELECT id FROM sweeps WHERE (state != 'running' OR local) "
      "AND unixepoch(coalesce(finished, started)) + ? <= unixepoch() "
      "AND id NOT IN (SELECT id FROM sweeps ORDER BY id DESC LIMIT ?)",
      {age, wanted.keep}, [&](const Database::Row& row) { old.insert(row.integer(0)); });
  std::unordered_set<Digest> used;
  database.run("SELECT sweep, key FROM uses", {}, [&](const Database::Row& row) {
    if (!old.contains(row.integer(0))) used.insert(digest_in(row, 1));
  });

  if (!wanted.dry_run) {
    for (const SweepId sweep : old) {
      for (const char* sql : {"DELETE FROM cases WHERE sweep = ?", "DELETE FROM outcomes WHERE sweep = ?",
                              "DELETE FROM uses WHERE sweep = ?", "DELETE FROM pins WHERE sweep = ?",
                              "DELETE FROM hosts WHERE sweep = ?", "DELETE FROM sweeps WHERE id = ?"})
        database.write(sql, {sweep});
    }
    database.write("DELETE FROM compiles WHERE key NOT IN (SELECT key FROM uses)");
    database.write("DELETE FROM tokens WHERE expires / 1000 + ? <= unixepoch()", {age});
    database.write("PRAGMA incremental_vacuum");
    database.commit();
  }

  Collected collected{old.size()};
  store.blobs().for_each([&](const Digest& blob, const fs::directory_entry& file) {
    if (used.contains(blob)) return;
    ++collected.blobs;
    collected.bytes += file.file_size();
    if (!wanted.dry_run) fs::remove(file);
  });
  return collected;
}

}  // namespace ksweep
