file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(ksweep_common STATIC ${sources})
target_link_libraries(ksweep_common
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ksweep_schemas OpenSSL::Crypto PkgConfig::libuv cppzmq yaml-cpp)
