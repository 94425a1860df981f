// The fields of each struct that go into a key. A new field changes no key until it is added to a list in keys.cpp.
#pragma once

#include "common/model/fleet.h"

namespace ksweep {

void append_to_key(std::string& key, Language language);
void append_to_key(std::string& key, const Target& target);
void append_to_key(std::string& key, const Tensor& tensor);
void append_to_key(std::string& key, const Arg& arg);
void append_to_key(std::string& key, const Program& program);
void append_to_key(std::string& key, const Executable& executable);
void append_to_key(std::string& key, const Variant& variant);
void append_to_key(std::string& key, const Need& need);
void append_to_key(std::string& key, const Capability& capability);
void append_to_key(std::string& key, const Requirement& requirement);
void append_to_key(std::string& key, const BuildRequest& request);
void append_to_key(std::string& key, const CompileUnit& unit);
void append_to_key(std::string& key, const ResolveJob& job);
void append_to_key(std::string& key, const ScanJob& job);
// Without the variants' build keys, so that heats which do the same are equal however their objects came about.
void append_to_key(std::string& key, const HeatJob& job);
// Without what follows from the rest and from the report that a gate is on, and without what is only for the report.
void append_to_key(std::string& key, const Case& planned);
// What decides whether `ksweep run` resumes a sweep.
void append_to_key(std::string& key, const Plan& plan);

}  // namespace ksweep
