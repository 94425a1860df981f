folder_library(host USES helper LINKS ${CMAKE_DL_LIBS} OPTIMIZE 0)
folder_library(objects USES codec LINKS PkgConfig::libelf OPTIMIZE 0)
folder_library(device USES codec)
folder_library(gpu USES device host objects OPTIMIZE 0)
folder_library(compile USES gpu OPTIMIZE 0)
folder_library(backends USES compile)
folder_library(measure USES device stats LINKS PkgConfig::libxxhash OPTIMIZE 2)
folder_library(jobs USES backends measure OPTIMIZE 0)
folder_library(daemon PER_JOB USES host net)

target_include_directories(ksweep_gpu SYSTEM PUBLIC ${OPENCL_HEADERS})
embed_files(ksweep_host worker_python ../common/python/*.py python/*.py)

add_program(ksweep-worker main.cpp ksweep_daemon ksweep_input ksweep_jobs CLI11::CLI11)
