// What most folders use, compiled once. No file includes this one, and each compiles without it.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <future>
#include <set>
#include <unordered_set>

#include "common/base/embedded_files.h"
#include "common/base/key.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/json.h"
#include "common/model/protocol.h"
#include "common/stats/new_inputs.h"

namespace ksweep::precompiled {

template <class... Types>
void copy_and_move() {
  const auto use = []<class T>(std::vector<T> many) {
    std::vector<T> others = many;
    others.push_back(many.at(0));
    others = many;
    std::optional<T> one = many.front();
    one = std::move(many.back());
  };
  (use(std::vector<Types>()), ...);
}

// It is never called. Clang keeps the templates that it instantiates, which each folder would otherwise do again.
inline void instantiate_templates(const std::string& text, const fs::path& path) {
  copy_and_move<std::string, Digest, Target, Tensor, Case, Model, Capability, Outcome, CaseRecord, Job>();
  std::optional<Message> message = Message(Refusal());
  std::map<Digest, std::variant<std::string, fs::path>>().emplace(Digest(), path);
  std::set<std::string> names;
  names.insert(text);
  std::map<std::string, std::string>()[text] = fmt::format("{}", fmt::join(names, ""));
  Json json = {{"a", text}, {"b", true}};
  json["c"] = fmt::format("{}", fmt::join(json.at("d").get<std::vector<std::string>>(), ""));
}

}  // namespace ksweep::precompiled
