file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(ksweep_common STATIC ${sources})
compile_by_folder(ksweep_common)
set_source_files_properties(wire.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(ksweep_common
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ksweep_schemas OpenSSL::Crypto PkgConfig::libuv cppzmq yaml-cpp)
