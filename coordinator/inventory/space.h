// The points of a tuned case, and the variants that they stand for.
#pragma once

#include "common/model/records.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {

// The position of each of the point's values on its axis.
std::vector<std::size_t> choices_of(const std::vector<Axis>& axes, std::uint64_t number);
std::uint64_t number_of(const std::vector<Axis>& axes, const std::vector<std::size_t>& choices);
std::uint64_t size_of(const std::vector<Axis>& axes);
std::vector<Binding> values_of(const std::vector<Axis>& axes, std::uint64_t number);

// Whether the two have the same names and values as a point's name shows them, in any order.
bool is_same_point(const std::vector<Binding>& one, const std::vector<Binding>& other);
// A value as it is written in a point's name.
std::string bare_text(const Value& value);
// `A=1,B=4`.
std::string point_name(const std::vector<Binding>& values);
std::string point_name(const std::vector<Axis>& axes, std::uint64_t number);

// What a condition of `where` may say of each launch of a point, unless there is a param of that name.
constexpr std::array<std::string_view, 11> kResourceNames = {
    "accumulator_registers", "scalar_spills", "max_threads", "warp_size", "registers", "scalar_registers", "spills",
    "scratch_bytes",         "shared_bytes",  "code_bytes",  "occupancy"};

struct Candidate {
  std::uint64_t number = 0;
  std::optional<double> score;
};

class Space {
 public:
  Space(const Tuning& tuning, const Case& planned);
  // Of a case that has a `tuning`.
  explicit Space(const Case& planned) : Space(planned.tuning.value(), planned) {}

  const std::vector<Axis>& axes() const { return axes_; }
  bool has_score() const { return template_.score.has_value(); }

  // Nothing if `where` refuses it. Throws InputError.
  std::optional<Candidate> admit(std::uint64_t number);
  struct ResourceCheck {
    std::optional<std::string> refusal;
    std::string unchecked;  // a condition that names a resource which the launch lacks
  };
  // `launch_shared_bytes` are those beyond the object's own.
  ResourceCheck check_resources(std::uint64_t number, const StepBuild& step, std::uint64_t launch_shared_bytes = 0);
  // Throws InputError if one of those conditions has a name that stands for nothing.
  void try_conditions_on_resources(std::uint64_t number);
  // Lists mistakes, and throws Error or AlreadyReported.
  Variant variant(std::uint64_t number, Problems& problems);
  // Nothing if it is refused or has a mistake.
  std::optional<Point> point(std::uint64_t number);
  // The tuned params, and all other params that have a value at that point.
  std::vector<Binding> params(std::uint64_t number);

  // Whether anything has needed the axis so far.
  bool has_used(const std::string& axis) const { return tuned_.by_name.at(axis).ever_evaluated; }
  // The baseline's values on the axes.
  std::vector<Binding> baseline_values();

 private:
  bool is_resource(const std::string& name) const;
  Scope scope_at(std::uint64_t number);

  PointTemplate template_;
  std::vector<Axis> axes_;
  Variant baseline_;
  Target target_;
  Params inherited_;
  Params tuned_;
  std::vector<Level> levels_;
  std::vector<StepDecl> steps_;
};

}  // namespace ksweep
