#include "worker/host/disk.h"

#include "common/base/state_dir.h"

namespace ksweep {

void check_disk(const WorkerSettings& settings) {
  constexpr std::size_t kRoom = std::size_t{1} << 20;
  NewFile(worker_dir(settings.state) / "room").write(std::string(kRoom, 'x'));
}

}  // namespace ksweep
