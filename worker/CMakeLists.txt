file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(ksweep_worker STATIC ${sources})
compile_by_folder(ksweep_worker)
target_include_directories(ksweep_worker SYSTEM PRIVATE ${OPENCL_HEADERS})
embed_files(ksweep_worker worker_python ../common/python/*.py python/*.py)
target_link_libraries(ksweep_worker PUBLIC ksweep_common PRIVATE PkgConfig::libelf PkgConfig::libxxhash ${CMAKE_DL_LIBS})

add_executable(ksweep-worker main.cpp)
target_link_libraries(ksweep-worker PRIVATE ksweep_worker CLI11::CLI11)
