capnp_generate_cpp(sources headers ksweep.capnp)
add_library(ksweep_schemas STATIC ${sources})
target_include_directories(ksweep_schemas SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ksweep_schemas PUBLIC CapnProto::capnp)
