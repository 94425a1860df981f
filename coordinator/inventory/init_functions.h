#pragma once

#include "coordinator/inventory/source_reader.h"

namespace ksweep {

// Ships the source of each function that an `init` names, and notes the function's parameters in its declaration.
void read_init_functions(InventoryDecl& inventory, SourceReader& reader, Bundle& bundle, Problems& problems);

}  // namespace ksweep
