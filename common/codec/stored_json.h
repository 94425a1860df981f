// The JSON forms of the model's structs, for the evidence and for the Python tools. stored_fields.def has their keys.
#pragma once

#include "common/codec/json_type.h"
#include "common/model/job.h"

namespace ksweep {

#define STORED(Type, ...) \
  struct Type;            \
  const JsonType& json_type(Of<Type>);
#define MESSAGE(...)
#define UNION(...)
#define OLD_STORED(...)
#define OLD_MESSAGE(...)
#include "common/codec/stored_fields.def"

// A dtype and a float are maps, as in {"float": 1.5}, so that each kind of value is read as what it was.
const JsonType& json_type(Of<Value>);
const JsonType& json_type(Of<Target>);
const JsonType& json_type(Of<Need>);
const JsonType& json_type(Of<FreeForm>);
const JsonType& json_type(Of<Validation>);

// A Value as users would write it: a float as a number, and a dtype as its name.
const JsonType& plain_value_json_type();
// A vector of Bindings as a map of such values.
const JsonType& params_json_type();

// From the `metadata` that the tools in worker/python and the OpenCL compiler give.
LaunchInfo launch_info_from(const Json& metadata);

}  // namespace ksweep
