// What both programs' command lines share. It is a header only because CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/input/problems.h"
#include "common/input/settings_file.h"

namespace ksweep {

// Paths are read as strings: CLI11 would end an fs::path at its first space.
inline CLI::Option* add_path(CLI::App& app, const std::string& name, fs::path& path, const std::string& help) {
  return app.add_option_function<std::string>(
                name, [&path](const std::string& text) { path = text; }, help)
      ->type_name("DIR");
}

inline CLI::Option* add_size(CLI::App& app, const std::string& name, std::uint64_t& bytes, const std::string& help) {
  return app.add_option(name, bytes, help)->transform(CLI::AsSizeValue(false).description(""))->type_name("SIZE");
}

inline CLI::Option* add_duration(CLI::App& app, const std::string& name, double& seconds, const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [&seconds](const std::string& text) { seconds = parse_duration(text); }, help)
      ->type_name("DURATION");
}

inline CLI::Option* add_labels(CLI::App& app, const std::string& name, std::vector<std::string>& labels,
                               const std::string& help) {
  return app.add_option(name, labels, help)->allow_extra_args(false)->each(check_name)->type_name("LABEL");
}

// Gives the file's values to the options that neither the command line nor the environment has set.
inline void apply_settings_file(CLI::App& app, const fs::path& file) {
  const auto apply = [&](const std::string& name, std::vector<std::string> values) {
    CLI::Option* option = app.get_option("--" + name);
    const CLI::Option* outer =
        app.get_parent() != nullptr ? app.get_parent()->get_option_no_throw("--" + name) : nullptr;
    if (option->count() > 0 || (outer != nullptr && outer->count() > 0)) return;
    for (std::string& value : values) {
      const bool is_path = option->get_type_name().starts_with("DIR") || option->get_type_name().starts_with("FILE") ||
                           (option->get_type_name().starts_with("PROGRAM") && value.starts_with('.'));
      if (is_path && value.starts_with('~')) throw Error("{}: `~` is not expanded here; write the whole path", name);
      if (is_path) value = fs::absolute(file).parent_path() / value;
    }
    try {
      if (!values.empty()) option->add_result(values)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw Error("{}", error.what());
    }
  };
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_configurable()) names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  read_settings_file(file, names, apply);
}

inline void add_settings_file(CLI::App& app, fs::path& file) {
  add_path(app, "--config", file, "A YAML file of settings, named as these options are, which win over it")
      ->type_name("FILE")
      ->configurable(false);
}

// Returns an exit status if the program should end now.
inline std::optional<int> parse_command_line(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitOk : kExitUsage;
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
}

// Runs a program's body, and turns what it throws into a message and an exit status.
template <class Body>
int run_program(const char* name, Body body) {
  try {
    return body();
  } catch (const BadInput& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kExitUsage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsage : kExitUnusable;
  }
}

}  // namespace ksweep
