// Holds variants against their objects in an earlier report. docs/gating.md explains the method.
#pragma once

#include "common/statistics.h"
#include "coordinator/course/standing.h"

namespace ksweep {

// `new`: that report has no object for it, or there is none now.
KSWEEP_ENUM(Change, identical, changed, not_comparable, new_)

Change change_of(const Standing& standing, std::uint32_t variant);
// For `not_comparable`.
std::string why_not_comparable(const Standing& standing, std::uint32_t variant);

// `before` is absent where there was no such result.
constexpr bool is_new_failure(std::optional<Status> before, Status now) {
  return now != Status::ok && (!before || before == Status::ok || (before == Status::not_run && now != before));
}

// What a variant's duels say in one mode. It is `slower` only if two of them are.
struct Judgement {
  const Bout* bout = nullptr;  // that the figures are from
  const Series* series = nullptr;
  Comparison comparison;
  std::optional<double> noise_floor;
  std::uint32_t duels = 0;
  bool is_open = false;  // whether another is due
};
std::vector<Judgement> judgements(const Standing& standing, std::uint32_t variant);

std::vector<Bout> due_duels(const Standing& standing);

}  // namespace ksweep
