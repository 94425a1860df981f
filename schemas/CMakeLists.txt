capnp_generate_cpp(sources headers ksweep.capnp)
add_library(ksweep_schemas STATIC ${sources})
target_include_directories(ksweep_schemas SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ksweep_schemas PUBLIC CapnProto::capnp)
# Clang does not take the headers of Cap'n Proto 0.9 as C++20.
set_target_properties(ksweep_schemas PROPERTIES CXX_STANDARD 17)
