find_package(benchmark REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Unoptimized test code compiles in half the time; what it tests is optimized.
foreach(suite unit simulation)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}-tests ${sources})
  compile_by_folder(${suite}-tests)
  target_compile_options(${suite}-tests PRIVATE -O0)
  target_compile_definitions(${suite}-tests PRIVATE KSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${suite}-tests PRIVATE ksweep_coordinator ksweep_worker GTest::gmock_main cppzmq rapidcheck)
  add_test(NAME ${suite} COMMAND ${suite}-tests --gtest_brief=1)
endforeach()
target_compile_options(simulation-tests PRIVATE -O1)

# Without libFuzzer they are only compiled, which keeps them in step with the code.
foreach(target expression inventory message token)
  if(KSWEEP_SANITIZE)
    add_executable(fuzz-${target} fuzz/${target}.cpp)
    target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${target} OBJECT fuzz/${target}.cpp)
    target_compile_options(fuzz-${target} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz-${target} PRIVATE ksweep_coordinator)
endforeach()

add_library(gpu-stand-in SHARED gpu/stand_in.cpp gpu/stand_in_kernels.cpp)
set_target_properties(gpu-stand-in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(gpu-stand-in PRIVATE -O0)

# The vendors' headers come with the Python packages that ops/setup installs; NVRTC's only with a toolkit.
file(GLOB packages ${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages)
add_library(gpu-declarations OBJECT gpu/declarations.cpp)
target_include_directories(gpu-declarations SYSTEM PRIVATE ${packages}/triton/backends/nvidia/include
  ${packages}/triton/backends/amd/include ${packages}/nvidia/cu13/include /usr/local/cuda/include)
target_compile_definitions(gpu-declarations PRIVATE __HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)
target_compile_options(gpu-declarations PRIVATE -Wno-deprecated-declarations)

add_executable(bench-checker bench/checker.cpp)
target_link_libraries(bench-checker PRIVATE ksweep_worker benchmark::benchmark PkgConfig::libxxhash)

add_executable(bench-peer bench/peer.cpp)
target_link_libraries(bench-peer PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})

add_executable(bench-idle-worker bench/idle_worker.cpp)
target_link_libraries(bench-idle-worker PRIVATE ksweep_worker)
