// What store versions 1 and 2 and evidence version 1 hold in other places than today's formats do. They knew only
// variants of one launch, and kept some values as JSON inside strings. After a codec has read a struct, it reads the
// struct's old fields and calls upgrade(), which does nothing if they are empty.
#pragma once

#include "common/model/records.h"

namespace ksweep {

struct OldExecutable {
  Digest object;
  std::string symbol;
  std::optional<LaunchWithTensors> launch;
  std::string metadata;
  std::string instruction_set;
  Digest sources;
};

struct OldPrevious {
  std::string proof;
};

struct OldVariant {
  std::optional<Program> program;
  std::optional<LaunchWithTensors> launch;
};

struct OldTuning {
  std::string recipe;
  std::string best;
};

struct OldModel {
  std::string carried;
};

struct OldCompiled {
  std::string metadata;
};

struct OldBuild : StepBuild {};

// The struct that holds T's old fields, or void.
template <class T>
struct OldFields {
  using Type = void;
};
template <>
struct OldFields<Executable> {
  using Type = OldExecutable;
};
template <>
struct OldFields<Previous> {
  using Type = OldPrevious;
};
template <>
struct OldFields<Variant> {
  using Type = OldVariant;
};
template <>
struct OldFields<Tuning> {
  using Type = OldTuning;
};
template <>
struct OldFields<Model> {
  using Type = OldModel;
};
template <>
struct OldFields<Compiled> {
  using Type = OldCompiled;
};
template <>
struct OldFields<Build> {
  using Type = OldBuild;
};
template <class T>
using OldFieldsOf = OldFields<T>::Type;

// These throw Error if a string does not hold the JSON that it should.
void upgrade(Executable& executable, OldExecutable old);
void upgrade(Previous& previous, const OldPrevious& old);
void upgrade(Variant& variant, OldVariant old);
void upgrade(Tuning& tuning, const OldTuning& old);
void upgrade(Model& model, const OldModel& old);
void upgrade(Compiled& compiled, const OldCompiled& old);
void upgrade(Build& build, OldBuild old);

// A Need as stores, evidence and reports hold it. A prefix of the target stands for `is_on_device_host`.
struct StoredNeed {
  std::optional<Language> language;
  std::string target;
  std::string toolchain;
};

StoredNeed stored_form(const Need& need);
Need need_from(StoredNeed stored);

}  // namespace ksweep
