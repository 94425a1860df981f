cmake_minimum_required(VERSION 3.25)
# Clang builds ksweep in less time than g++ does. To use another compiler, name it in CXX. Under pip, which
# always sets that, name it in CMAKE_CXX_COMPILER.
if(NOT DEFINED CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 c++)
endif()
# Cap'n Proto's package looks for libatomic with a program that g++ refuses as C++.
project(ksweep VERSION 0.1.0 LANGUAGES C CXX)

# ops/wheel makes a wheel of programs that are built already.
if(KSWEEP_BUILT_PROGRAMS)
  add_custom_target(ksweep-programs)
  install(PROGRAMS ${KSWEEP_BUILT_PROGRAMS}/ksweep ${KSWEEP_BUILT_PROGRAMS}/ksweep-worker DESTINATION ksweep/bin COMPONENT wheel)
  return()
endif()

option(KSWEEP_TESTS "Build the tests and benchmarks" OFF)
option(KSWEEP_UNITY "Compile each folder's files in groups" ON)
option(KSWEEP_WERROR "Treat warnings as errors" OFF)
option(KSWEEP_SANITIZE "Build with ASan and UBSan, and the fuzzers too; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "")  # each target states its level; see ops/folders.cmake
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${KSWEEP_WERROR})

# Without contraction, seeded inputs and derived figures have the same bits on every host.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-missing-field-initializers)
# Clang warns of a deprecated call inside the std::stable_sort of libstdc++ 12.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(KSWEEP_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-gline-tables-only")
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
find_package(ZLIB REQUIRED)
find_path(OPENCL_HEADERS CL/cl.h REQUIRED)  # Khronos's; the library is loaded at run time
foreach(library cpp-httplib libelf libseccomp libuv libxxhash)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

# The compiler takes a tenth less time with this allocator.
find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env LD_PRELOAD=${MIMALLOC_LIBRARY} MIMALLOC_LARGE_OS_PAGES=1)

include(ops/folders.cmake)

add_subdirectory(schemas)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(worker)
add_subdirectory(ops)
if(KSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
