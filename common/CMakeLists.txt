folder_library(base PER_JOB LINKS CapnProto::kj OpenSSL::Crypto PkgConfig::libuv ZLIB::ZLIB)
folder_library(model USES base OPTIMIZE 2)
folder_library(stats USES model)
folder_library(codec PER_JOB USES model LINKS ksweep_schemas)
folder_library(helper USES codec OPTIMIZE 0)
folder_library(input PER_JOB USES model LINKS yaml-cpp)
folder_library(net PER_JOB USES codec LINKS CapnProto::kj OpenSSL::Crypto cppzmq)

target_link_libraries(ksweep_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
