# The functions that turn source folders into libraries and programs.

# Compiles the target at that optimization level, in groups of files and with a precompiled header. Together these
# decide how long a build takes:
# - Level 2 is for code that goes through every element of a tensor. Level 0 takes half as long to compile, and is for
#   code that only waits for people or other programs. Everything else has level 1, with little inlining, or with
#   some more in the folders that say PER_JOB, whose code runs for each pair of a plan and each job of a sweep.
# - A group takes a third of the time that its files would take one by one, and is small enough that an edit rebuilds
#   quickly. The private names of the files in one folder must therefore differ.
function(compile_quickly target level)
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    set(level 0)
  endif()
  # Clang's level 2 can use the precompiled headers of level 1. g++ 12 crashes on headers of another level.
  set(headers_level ${level})
  if(level EQUAL 2 AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(headers_level 1)
  endif()
  set(headers headers_O${headers_level})
  if(NOT TARGET ${headers})
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(${headers} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    target_compile_options(${headers} PRIVATE -O${headers_level})
    target_link_libraries(${headers} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
    target_precompile_headers(${headers} PRIVATE ${PROJECT_SOURCE_DIR}/ops/precompiled.h)
  endif()
  target_compile_options(${target} PRIVATE -O${level})
  if(level EQUAL 1)
    set(threshold $<IF:$<BOOL:$<TARGET_PROPERTY:PER_JOB>>,75,25>)
    target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=${threshold}>")
  endif()
  target_precompile_headers(${target} REUSE_FROM ${headers})

  set(group 0)
  set(bytes 0)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    if(bytes GREATER 60000)
      math(EXPR group "${group} + 1")
      set(bytes 0)
    endif()
    cmake_path(ABSOLUTE_PATH source)
    file(SIZE ${source} size)
    math(EXPR bytes "${bytes} + ${size}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KSWEEP_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Makes a folder the library ksweep_FOLDER. Its files may include those of the folders in USES, and of the folders that
# those use; ops/check-includes refuses any other. LINKS are libraries from outside the project.
function(folder_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 given PER_JOB OPTIMIZE "USES;LINKS")
  if(NOT DEFINED given_OPTIMIZE)
    set(given_OPTIMIZE 1)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(ksweep_${folder} STATIC ${sources})
  list(TRANSFORM given_USES PREPEND ksweep_)
  target_link_libraries(ksweep_${folder} PUBLIC ${given_USES} PRIVATE ${given_LINKS})
  set_target_properties(ksweep_${folder} PROPERTIES PER_JOB ${given_PER_JOB})
  compile_quickly(ksweep_${folder} ${given_OPTIMIZE})
  if(NOT given_OPTIMIZE STREQUAL 0)
    set_property(DIRECTORY APPEND PROPERTY OPTIMIZED_OBJECTS $<TARGET_OBJECTS:ksweep_${folder}>)
  endif()
endfunction()

# A program of one main file, which links the libraries that follow. Of the copies of a template's code, the linker
# keeps the first that it sees, so the optimized folders of common/ and of this directory go first.
function(add_program name main)
  add_library(${name}-main OBJECT ${main})
  target_link_libraries(${name}-main PUBLIC ${ARGN})
  compile_quickly(${name}-main 0)
  get_property(of_common DIRECTORY ${PROJECT_SOURCE_DIR}/common PROPERTY OPTIMIZED_OBJECTS)
  get_property(own DIRECTORY PROPERTY OPTIMIZED_OBJECTS)
  add_executable(${name} ${of_common} ${own} $<TARGET_OBJECTS:${name}-main>)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# Defines a function of common/base/embedded_files.h, with the files that match the globs.
function(embed_files target function)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  foreach(path ${paths})
    cmake_path(NORMAL_PATH path)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    string(APPEND embedded "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
#include "common/base/embedded_files.h"
ksweep::EmbeddedFiles ksweep::@function@() {
  using namespace std::string_view_literals;
  static constexpr std::pair<std::string_view, std::string_view> kFiles[] = {@embedded@};
  return kFiles;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()
