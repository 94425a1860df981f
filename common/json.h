// Plain structs to and from JSON, under their field names. Numbers that JSON lacks are the strings "nan", "inf" and
// "-inf". A field that the text lacks keeps its default, so that files from before the field was added still load.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/digest.h"
#include "common/error.h"
#include "common/value.h"

namespace ksweep {

using Json = nlohmann::ordered_json;

inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// With keys and values by turns. The object must lack the keys, which `[]` would search for.
template <class First, class... Rest>
void extend(Json& object, const char* key, First&& value, Rest&&... rest) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::forward<First>(value));
  if constexpr (sizeof...(rest) > 0) extend(object, std::forward<Rest>(rest)...);
}

// It copies nothing, where braces make a list of each pair and a growing object copies all.
template <class... Parts>
Json object_of(Parts&&... parts) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(sizeof...(parts) / 2);
  extend(object, std::forward<Parts>(parts)...);
  return object;
}

template <class T>
Json to_json(const T& value) {
  if constexpr (Record<T>) {
    Json::object_t object;
    object.reserve(names_in<T>().size());
    for_each_field(value,
                   [&](unsigned i, const auto& field) { object.emplace_back(names_in<T>()[i], to_json(field)); });
    return object;
  } else if constexpr (kIs<T, std::vector>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(to_json(item));
    return array;
  } else if constexpr (kIs<T, std::optional>) {
    return value ? to_json(*value) : Json();
  } else if constexpr (std::is_same_v<T, Value>) {
    if (const auto* dtype = std::get_if<DType>(&value)) return {{"dtype", name_of(*dtype)}};
    if (const auto* real = std::get_if<double>(&value)) return {{"float", to_json(*real)}};
    return std::visit([](const auto& member) { return to_json(member); }, value);
  } else if constexpr (std::is_same_v<T, Digest>) {
    return value ? Json(value.hex()) : Json();
  } else if constexpr (std::is_same_v<T, double>) {
    return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", std::isnan(value) ? NAN : value));
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return nullptr;
  } else {
    return value;
  }
}

// Throws Error or Json::exception where the JSON does not have the type's form.
template <class T>
T from_json(const Json& json) {
  if constexpr (Record<T>) {
    T record;
    const auto& object = json.get_ref<const Json::object_t&>();
    for_each_field(record, [&]<class Field>(unsigned i, Field& field) {
      const auto found = object.find(std::string(names_in<T>()[i]));
      if (found != object.end()) field = from_json<Field>(found->second);
    });
    return record;
  } else if constexpr (kIs<T, std::vector>) {
    T items;
    for (const Json& item : json.get_ref<const Json::array_t&>())
      items.push_back(from_json<typename T::value_type>(item));
    return items;
  } else if constexpr (kIs<T, std::optional>) {
    return json.is_null() ? T() : T(from_json<typename T::value_type>(json));
  } else if constexpr (std::is_same_v<T, Value>) {
    if (json.contains("dtype")) return from_json<DType>(json.at("dtype"));
    if (json.contains("float")) return from_json<double>(json.at("float"));
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_string()) return json.get<std::string>();
    return json.is_null() ? Value() : Value(json.get<std::int64_t>());
  } else if constexpr (std::is_same_v<T, Digest>) {
    if (json.is_null()) return {};
    if (const auto digest = Digest::from_hex(json.get<std::string>())) return *digest;
    throw Error("{} is not a SHA-256", dump(json));
  } else if constexpr (std::is_same_v<T, double>) {
    return json.is_string() ? std::strtod(json.get<std::string>().c_str(), nullptr) : json.get<double>();
  } else if constexpr (std::is_enum_v<T>) {
    if (const auto value = enum_named<T>(json.get<std::string>())) return *value;
    throw Error("{} is not a known value", dump(json));
  } else {
    return json.get<T>();
  }
}

}  // namespace ksweep
