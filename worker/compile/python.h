// The code object of a Python function that is called: a line of JSON in a comment, and then its files. A report holds
// all of it, so a gate can run the function again.
#pragma once

#include "worker/compile/compiler.h"

namespace ksweep {

struct PythonObject {
  std::string entry;
  std::string settings;  // that tracing has chosen, as JSON
  Digest manifest;
};

// Stores the object's files as blobs. Throws Error.
PythonObject unpack_python_object(const Digest& object, BlobStore& blobs);

}  // namespace ksweep
