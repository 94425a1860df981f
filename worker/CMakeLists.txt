folder_library(host USES helper LINKS ${CMAKE_DL_LIBS} PkgConfig::libseccomp OPTIMIZE 0)
folder_library(objects USES codec LINKS PkgConfig::libelf OPTIMIZE 0)
folder_library(device USES codec)
folder_library(gpu USES device host objects OPTIMIZE 0)
folder_library(compile USES gpu OPTIMIZE 0)
folder_library(backends USES compile)
folder_library(measure USES device stats LINKS PkgConfig::libxxhash OPTIMIZE 2)
folder_library(sanitize USES backends OPTIMIZE 0)
folder_library(jobs USES measure sanitize OPTIMIZE 0)
folder_library(daemon PER_JOB USES host net)

target_include_directories(ksweep_gpu SYSTEM PUBLIC ${OPENCL_HEADERS})
file(REAL_PATH ${MIMALLOC_LIBRARY} mimalloc)
string(REGEX REPLACE "(so\\.[0-9]+)\\..*" "\\1" mimalloc ${mimalloc})  # under the name that each release of it has
target_compile_definitions(ksweep_host PRIVATE KSWEEP_MIMALLOC="${mimalloc}")
embed_files(ksweep_sanitize sanitizer_files sanitize/*.c)

set(orphan ${CMAKE_CURRENT_BINARY_DIR}/orphan)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS host/orphan.c)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -x c -shared -fPIC -nostdlib -fno-stack-protector -s -Wl,-z,noseparate-code
  ${CMAKE_CURRENT_SOURCE_DIR}/host/orphan.c -o ${orphan}.so COMMAND_ERROR_IS_FATAL ANY)
file(READ ${orphan}.so digits HEX)
file(CONFIGURE OUTPUT ${orphan}.hex CONTENT ${digits})
embed_files(ksweep_host worker_python ../common/python/*.py python/*.py ${orphan}.hex)

# NVIDIA's driver compiles PTX for any GPU. Without clang there is none, and outputs are downloaded instead.
find_program(KSWEEP_CLANG NAMES clang-19 clang)
if(KSWEEP_CLANG)
  execute_process(COMMAND ${KSWEEP_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=sm_50 --cuda-path=none -nocudainc
    -nocudalib -O2 -S ${CMAKE_CURRENT_SOURCE_DIR}/gpu/fingerprint.cl -o ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.ptx)
endif()
embed_files(ksweep_gpu device_kernels gpu/*.cl ${CMAKE_CURRENT_BINARY_DIR}/*.ptx)

add_program(ksweep-worker main.cpp ksweep_daemon ksweep_input ksweep_jobs CLI11::CLI11)
