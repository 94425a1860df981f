#include "coordinator/schedule/window.h"

#include <algorithm>

#include "coordinator/inventory/batcher.h"

namespace ksweep {

bool Window::fill(std::uint64_t results, const Start& start) {
  constexpr int kBatchesInTurn = 1;
  int read = 0;
  for (std::size_t group = 0; group < cursors_.size(); ++group) {
    const Cursor& cursor = cursors_[group];
    while (cursor.open_results < results && cursor.next < plan_.groups[group].batches.size() &&
           cursor.trouble.empty()) {
      if (read == kBatchesInTurn) return true;
      read += open_batch(group, start) ? 1 : 0;
    }
  }
  return false;
}

bool Window::open_batch(std::size_t group, const Start& start) {
  Cursor& cursor = cursors_[group];
  const std::size_t index = plan_.groups[group].batches[cursor.next];
  const std::uint64_t first = plan_.batch_starts[index];
  const std::uint64_t end = index + 1 < plan_.batches.size() ? plan_.batch_starts[index + 1] : plan_.cases;
  const std::vector<std::uint64_t> recorded = store_.recorded(sweep_, first, end);
  if (recorded.size() == end - first) {
    ++cursor.next;
    return false;
  }
  std::vector<Case> cases;
  try {
    cases = store_.batch(plan_.batches[index]).cases;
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
    if (cursors_.size() > 1 && group_key(planned) != plan_.groups[group].key) continue;
    cursor.open_results += planned.most_results();
    start(group, position, std::move(planned));
  }
  return true;
}

bool Window::is_through() const {
  return std::ranges::equal(cursors_, plan_.groups, [](const Cursor& cursor, const CaseGroup& group) {
    return cursor.open_results == 0 && cursor.next == group.batches.size();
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
