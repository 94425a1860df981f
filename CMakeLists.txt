cmake_minimum_required(VERSION 3.25)
project(ksweep VERSION 0.1.0 LANGUAGES C CXX)

option(KSWEEP_TESTS "Build the tests and benchmarks" OFF)
option(KSWEEP_UNITY "Compile each folder as one file" ON)
option(KSWEEP_WERROR "Treat warnings as errors" OFF)
option(KSWEEP_SANITIZE "Build with ASan and UBSan, and the fuzzers too; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${KSWEEP_WERROR})

# Without contraction, seeded inputs and derived figures have the same bits on every host.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)
if(KSWEEP_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
add_compile_definitions(KSWEEP_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(CapnProto REQUIRED)
find_package(CLI11 REQUIRED)
find_package(cppzmq REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)  # Khronos's; the library is loaded at run time
foreach(library cpp-httplib libelf libuv libxxhash)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

# The files of a folder are compiled and linted as one, which takes a third of the time, so their private names must
# differ. Clang's analyzer follows the includes only of a file with this word in its name.
function(compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP UnifiedSource_${name})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KSWEEP_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Defines a function of common/embedded_files.h, with the files that match the globs.
function(embed_files target function)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  foreach(path ${paths})
    cmake_path(NORMAL_PATH path)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    string(APPEND embedded "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
#include "common/embedded_files.h"
ksweep::EmbeddedFiles ksweep::@function@() {
  static constexpr std::pair<std::string_view, std::string_view> kFiles[] = {@embedded@};
  return kFiles;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()

add_subdirectory(schemas)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(worker)
add_subdirectory(ops)
if(KSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
