// A hash of what a JSON file says, whatever the spacing, the order of keys and the spelling of numbers.
#pragma once

#include "common/codec/json_type.h"

namespace ksweep {

Digest content_sha256(const void* value, const JsonType& type);

// Of a document, or of a struct as it is written.
template <class T>
Digest content_sha256(const T& value) {
  return content_sha256(&value, json_type_of<T>());
}

}  // namespace ksweep
