# The Python helpers are compiled into the binary, so that it needs no files beside it.
file(GLOB scripts CONFIGURE_DEPENDS python/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script ${scripts})
  cmake_path(GET script FILENAME name)
  file(READ ${script} text)
  string(APPEND embedded "{\"${name}\", R\"python(${text})python\"},\n")
endforeach()
file(CONFIGURE OUTPUT python_files.inc CONTENT "@embedded@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(ksweep_worker STATIC ${sources})
target_include_directories(ksweep_worker PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ksweep_worker PUBLIC ksweep_common PRIVATE PkgConfig::libelf PkgConfig::libxxhash ${CMAKE_DL_LIBS})

add_executable(ksweep-worker main.cpp)
target_link_libraries(ksweep-worker PRIVATE ksweep_worker CLI11::CLI11)
