#pragma once

#include "coordinator/store/store.h"

namespace ksweep {

// Removes old sweeps, and then the compiles and blobs that no other sweep uses. A sweep of the fleet stays while it
// runs. Only the store's writer may call it.
Collected collect_garbage(Store& store, const Collect& wanted);

}  // namespace ksweep
