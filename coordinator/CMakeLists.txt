file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(ksweep_coordinator STATIC ${sources})
compile_by_folder(ksweep_coordinator)
embed_python(ksweep_coordinator coordinator_python)
target_link_libraries(ksweep_coordinator PUBLIC ksweep_common PRIVATE SQLite::SQLite3)

add_executable(ksweep main.cpp)
target_link_libraries(ksweep PRIVATE ksweep_coordinator CLI11::CLI11)
add_dependencies(ksweep ksweep-worker)
