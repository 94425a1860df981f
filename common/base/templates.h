// Two small tools for generic code.
#pragma once

namespace ksweep {

// Whether T is an instance of the template, as in kIs<T, std::vector>.
template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

// Several lambdas as one visitor of a std::variant.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace ksweep
