#include "coordinator/schedule/window.h"

#include <algorithm>

#include "common/error.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {

bool Window::fill(std::uint64_t results, const Start& start) {
  constexpr int kBatchesInTurn = 1;
  int read = 0;
  for (std::size_t strand = 0; strand < cursors_.size(); ++strand) {
    const Cursor& cursor = cursors_[strand];
    while (cursor.open_results < results && cursor.next < plan_.strands[strand].batches.size() &&
           cursor.trouble.empty()) {
      if (read == kBatchesInTurn) return true;
      read += open_batch(strand, start) ? 1 : 0;
    }
  }
  return false;
}

bool Window::open_batch(std::size_t strand, const Start& start) {
  Cursor& cursor = cursors_[strand];
  const std::size_t index = plan_.strands[strand].batches[cursor.next];
  const std::uint64_t first = plan_.batch_starts[index];
  const std::uint64_t end = index + 1 < plan_.batches.size() ? plan_.batch_starts[index + 1] : plan_.cases;
  const std::vector<std::uint64_t> recorded = ledger_.recorded(sweep_, first, end);
  if (recorded.size() == end - first) {
    ++cursor.next;
    return false;
  }
  std::vector<Case> cases;
  try {
    cases = ledger_.batch(plan_.batches[index]).cases;
    if (cases.size() != end - first ||
        std::ranges::any_of(cases, [](const Case& planned) { return planned.baseline >= planned.variants.size(); }))
      throw Error("batch {} does not fit the plan", index);
  } catch (const Error& error) {
    cursor.trouble =
        fmt::format("its cases cannot be read: {}; submitting the same files again restores them", error.what());
    return true;
  }
  ++cursor.next;
  for (std::uint64_t position = first; position < end; ++position) {
    Case& planned = cases[position - first];
    if (std::ranges::binary_search(recorded, position)) continue;
    if (cursors_.size() > 1 && strand_of(planned) != plan_.strands[strand].key) continue;
    cursor.open_results += planned.most_results();
    start(strand, position, std::move(planned));
  }
  return true;
}

bool Window::is_through() const {
  return std::ranges::equal(cursors_, plan_.strands, [](const Cursor& cursor, const Strand& strand) {
    return cursor.open_results == 0 && cursor.next == strand.batches.size();
  });
}

std::vector<Wait> Window::waits() const {
  std::vector<Wait> waits;
  for (const Cursor& cursor : cursors_) {
    if (!cursor.trouble.empty()) waits.push_back({cursor.trouble, true});
  }
  return waits;
}

void Window::retry() {
  for (Cursor& cursor : cursors_) cursor.trouble.clear();
}

}  // namespace ksweep
