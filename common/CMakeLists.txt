folder_library(base LINKS CapnProto::kj OpenSSL::Crypto PkgConfig::libuv)
folder_library(model USES base OPTIMIZE 2)
folder_library(stats USES model)
folder_library(codec USES model LINKS ksweep_schemas)
folder_library(helper USES codec OPTIMIZE 0)
folder_library(input USES model LINKS yaml-cpp)
folder_library(net USES codec LINKS CapnProto::kj OpenSSL::Crypto cppzmq)

target_link_libraries(ksweep_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
