#include "common/codec/stored_json.h"

#include "common/codec/json.h"
#include "common/codec/old_formats.h"
#include "common/model/protocol.h"

namespace ksweep {
namespace {

std::string text_of_target(const Target& target) { return target.text(); }
Target target_from(std::string text) { return Target(std::move(text)); }

class ValueType final : public JsonType {
 public:
  explicit ValueType(bool is_plain) : is_plain_(is_plain) {}

  void write(const void* pointer, JsonOut& out) const override {
    const Value& value = *static_cast<const Value*>(pointer);
    const bool is_tagged =
        !is_plain_ && (std::holds_alternative<DType>(value) || std::holds_alternative<double>(value));
    if (is_tagged) {
      out.open_map(1);
      out.key(std::holds_alternative<DType>(value) ? "dtype" : "float");
    }
    std::visit(Overloaded{[&](std::monostate) { out.null(); },
                          [&]<class T>(const T& member) { json_type_of<T>().write(&member, out); }},
               value);
    if (is_tagged) out.close();
  }

  void read(const Json& json, void* pointer) const override {
    Value& value = *static_cast<Value*>(pointer);
    if (json.contains("dtype")) {
      value = from_json<DType>(json["dtype"]);
    } else if (json.contains("float") && json["float"].is_string()) {
      value =
          std::strtod(json["float"].get_ref<const std::string&>().c_str(), nullptr);  // as Python's repr() spells it
    } else if (json.contains("float") || json.is_number_float()) {
      value = from_json<double>(json.is_object() ? json["float"] : json);
    } else if (json.is_boolean()) {
      value = from_json<bool>(json);
    } else if (json.is_string()) {
      value = from_json<std::string>(json);
    } else {
      value = json.is_null() ? Value() : Value(from_json<std::int64_t>(json));
    }
  }

  void clear(void* value) const override { *static_cast<Value*>(value) = {}; }

 private:
  bool is_plain_;
};

class FreeFormType final : public JsonType {
 public:
  void write(const void* pointer, JsonOut& out) const override {
    const FreeForm& value = *static_cast<const FreeForm*>(pointer);
    if (value.kind == FreeForm::Kind::scalar) return plain_value_json_type().write(&value.scalar, out);
    const bool is_map = value.kind == FreeForm::Kind::map;
    is_map ? out.open_map(value.items.size()) : out.open_list(value.items.size());
    for (const FreeForm& item : value.items) {
      if (is_map) out.key(item.key);
      write(&item, out);
    }
    out.close();
  }

  void read(const Json& json, void* pointer) const override {
    FreeForm& value = *static_cast<FreeForm*>(pointer) = {};
    if (!json.is_structured()) return plain_value_json_type().read(json, &value.scalar);
    value.kind = json.is_object() ? FreeForm::Kind::map : FreeForm::Kind::list;
    for (auto item = json.begin(); item != json.end(); ++item) {
      read(*item, &value.items.emplace_back());
      if (json.is_object()) value.items.back().key = item.key();
    }
  }

  void clear(void* value) const override { *static_cast<FreeForm*>(value) = {}; }
};

#define STORED(...)
#define MESSAGE(...)
#define UNION(...)
#define FIELD(member, Accessor, key) KSWEEP_KEY(key, member, always),
#define OLD_STORED(Type, ...)                                      \
  const JsonType& old_json_type(Of<Type>) {                        \
    using Self = Type;                                             \
    static const JsonType& type = make_record_type({__VA_ARGS__}); \
    return type;                                                   \
  }
#define OLD_MESSAGE(...)
#include "common/codec/stored_fields.def"

// Null for a struct that has no old fields.
template <class T>
constexpr auto upgrade_from_json() -> void (*)(const Json&, void*) {
  if constexpr (std::is_void_v<OldFieldsOf<T>>) {
    return nullptr;
  } else {
    return [](const Json& json, void* record) {
      OldFieldsOf<T> old;
      old_json_type(Of<OldFieldsOf<T>>{}).read(json, &old);
      upgrade(*static_cast<T*>(record), std::move(old));
    };
  }
}

template <class T>
T field_or(const Json& map, const char* key, T absent) {
  const auto found = map.find(key);
  return found == map.end() || found->is_null() ? std::move(absent) : from_json<T>(*found);
}

TensorMapInfo tensor_map_from(const Json& meta) {
  if (!meta.contains("swizzle")) return {.is_tensor_map = !meta.is_null()};
  return {.is_tensor_map = true,
          .is_supported = true,
          .swizzle = field_or(meta, "swizzle", 0),
          .element_type = field_or(meta, "elem_type", 0),
          .element_bytes = field_or(meta, "elem_size", 0),
          .block_shape = field_or<std::vector<std::uint32_t>>(meta, "block_size", {}),
          .is_padded_fp4 = field_or(meta, "fp4_padded", false)};
}

TritonInfo triton_info_from(const Json& metadata) {
  TritonInfo info{.parameters = field_or<std::vector<TritonParameter>>(metadata, "parameters", {}),
                  .num_warps = field_or(metadata, "num_warps", 0U),
                  .num_stages = field_or(metadata, "num_stages", 0U),
                  .num_ctas = field_or(metadata, "num_ctas", 1U),
                  .warp_size = field_or(metadata, "warp_size", 32U),
                  .shared_bytes = field_or(metadata, "shared", 0U),
                  .tensor_memory_columns = field_or(metadata, "tmem_size", 0U),
                  .is_cooperative = field_or(metadata, "launch_cooperative_grid", false),
                  .starts_early = field_or(metadata, "launch_pdl", false),
                  .scratch_bytes = field_or(metadata, "global_scratch_size", std::uint64_t{0}),
                  .needs_profiler = field_or(metadata, "profile_scratch_size", std::uint64_t{0}) > 0,
                  .lacks_profiler_scratch = field_or(metadata, "scratch_pointers", 2) == 1,
                  .more_descriptor_flags = field_or(metadata, "descriptor_flags", 1) - 1};
  const Json signature = field_or(metadata, "signature", Json::object());
  for (const auto& argument : signature.items()) info.argument_names.push_back(argument.key());
  for (const Json& meta : field_or(metadata, "tensordesc_meta", Json()))
    info.tensor_maps.push_back(tensor_map_from(meta));
  return info;
}

}  // namespace

#define STORED(Type, ...)                                                                     \
  const JsonType& json_type(Of<Type>) {                                                       \
    using Self = Type;                                                                        \
    static const JsonType& type = make_record_type({__VA_ARGS__}, upgrade_from_json<Type>()); \
    return type;                                                                              \
  }
#define FIELD(member, Accessor, key) KSWEEP_KEY(key, member, always),
#define SPARSE(member, Accessor, key) KSWEEP_KEY(key, member, omit_if_empty),
#define MESSAGE(...)
#define UNION(...)
#define OLD_STORED(...)
#define OLD_MESSAGE(...)
#include "common/codec/stored_fields.def"

const JsonType& json_type(Of<Value> /*type*/) {
  static const ValueType type(/*is_plain=*/false);
  return type;
}

const JsonType& plain_value_json_type() {
  static const ValueType type(/*is_plain=*/true);
  return type;
}

const JsonType& json_type(Of<Target> /*type*/) {
  static const ConvertedJsonType<Target, std::string, text_of_target, target_from> type;
  return type;
}

const JsonType& json_type(Of<Need> /*type*/) {
  static const ConvertedJsonType<Need, StoredNeed, stored_form, need_from> type;
  return type;
}

const JsonType& json_type(Of<FreeForm> /*type*/) {
  static const FreeFormType type;
  return type;
}

KSWEEP_JSON_MAP(params_json_type, Binding, name, KSWEEP_KEY_AS("", value, required, plain_value_json_type))

// A Validation has one form in the evidence and in report.json.
static KSWEEP_JSON(OutputValidation, KSWEEP_KEY("elements", elements, always),
                   KSWEEP_KEY("max_abs_error", max_abs_error, always), KSWEEP_KEY("atol", atol, always),
                   KSWEEP_KEY("rtol", rtol, always), KSWEEP_KEY("sha256", sha256, always),
                   KSWEEP_KEY("rms_error", rms_error, omit_if_empty),
                   KSWEEP_KEY("oracle_rms_error", oracle_rms_error, omit_if_empty));
static KSWEEP_JSON_MAP(outputs_json_type, OutputValidation, name, KSWEEP_WHOLE_ITEM);
KSWEEP_JSON(Validation, KSWEEP_KEY("reference", reference, always), KSWEEP_KEY("elements", elements, always),
            KSWEEP_KEY("max_abs_error", max_abs_error, always),
            KSWEEP_KEY_AS("outputs", outputs, always, outputs_json_type))

LaunchInfo launch_info_from(const Json& metadata) {
  LaunchInfo info{.flags = field_or<std::vector<std::string>>(metadata, "flags", {})};
  if (metadata.contains("signature")) info.triton = triton_info_from(metadata);
  for (const Json& is_pointer : field_or(metadata, "takes_pointer", Json()))
    info.parameter_kinds.push_back(from_json<bool>(is_pointer) ? ParameterKind::pointer : ParameterKind::number);
  return info;
}

}  // namespace ksweep
