find_package(benchmark REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

set(all_folders ksweep_cli ksweep_daemon ksweep_jobs)

foreach(suite unit simulation)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}-tests ${sources})
  target_compile_definitions(${suite}-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${suite}-tests PRIVATE ${all_folders} GTest::gmock_main cppzmq rapidcheck)
  add_test(NAME ${suite} COMMAND ${suite}-tests --gtest_brief=1)
endforeach()
target_include_directories(unit-tests SYSTEM PRIVATE /usr/local/cuda/include)  # for cuda_occupancy.h, if it is there
compile_quickly(unit-tests 0)
compile_quickly(simulation-tests 1)

# Without libFuzzer they are only compiled, which keeps them in step with the code.
foreach(target expression inventory message token)
  if(KSWEEP_SANITIZE)
    add_executable(fuzz-${target} fuzz/${target}.cpp)
    target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${target} OBJECT fuzz/${target}.cpp)
  endif()
  compile_quickly(fuzz-${target} 0)
  target_link_libraries(fuzz-${target} PRIVATE ${all_folders})
endforeach()

add_library(gpu-stand-in SHARED gpu/stand_in.cpp gpu/stand_in_kernels.cpp)
target_compile_options(gpu-stand-in PRIVATE -O1)
set_target_properties(gpu-stand-in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The vendors' headers come with the Python packages that ops/setup installs; NVRTC's only with a toolkit.
# ops/setup builds this target once pip has ended.
file(GLOB packages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages)
add_library(gpu-declarations OBJECT EXCLUDE_FROM_ALL gpu/declarations.cpp)
target_include_directories(gpu-declarations SYSTEM PRIVATE ${packages}/triton/backends/nvidia/include
  ${packages}/triton/backends/amd/include ${packages}/nvidia/cu13/include /usr/local/cuda/include)
target_compile_definitions(gpu-declarations PRIVATE __HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)
target_compile_options(gpu-declarations PRIVATE -Wno-deprecated-declarations)

add_executable(bench-checker bench/checker.cpp)
target_link_libraries(bench-checker PRIVATE ksweep_measure benchmark::benchmark PkgConfig::libxxhash)
compile_quickly(bench-checker 2)

add_executable(bench-peer bench/peer.cpp)
target_link_libraries(bench-peer PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})
target_compile_options(bench-peer PRIVATE -O2)

add_executable(bench-idle-worker bench/idle_worker.cpp)
target_link_libraries(bench-idle-worker PRIVATE ksweep_daemon ksweep_jobs)
compile_quickly(bench-idle-worker 1)
