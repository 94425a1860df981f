#include "coordinator/schedule/scanner.h"

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {

void Scanner::request(ScanJob job, Once<Scanned>::Use use) {
  const Digest key = key_of("scan 1", sweep_, job);
  if (const auto known = store_.outcome(sweep_, key)) return use(std::get<Scanned>(known->answer));
  if (!pending_[key].then(std::move(use))) return;
  const auto task = std::make_shared<Task>(Task{sweep_, std::move(job), {}, key});
  task->done = [this, key](Task::Result result) {
    auto* failure = std::get_if<Failure>(&result);
    const Outcome outcome =
        failure != nullptr ? Outcome{Scanned{std::move(*failure)}} : std::get<Outcome>(std::move(result));
    store_.add_outcome(sweep_, key, outcome);
    pending_.extract(key).mapped().set(std::get<Scanned>(outcome.answer));
  };
  dispatcher_.submit(task);
}

}  // namespace ksweep
