# libpobi_core.so holds all behaviour and state. The other libraries only export its entry points.

set(native ${PROJECT_SOURCE_DIR}/native)
set(package ${PROJECT_SOURCE_DIR}/src/pobi)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${package}/api/*.py ${package}/api/*.toml)
set(outputs entries.cpp faces.h api_types.h driver_api_types.h runtime_api_types.h nvrtc_api_types.h
            nvjitlink_api_types.h nvml_api_types.h)
foreach(soname libcuda.so.1 libcudart.so.12 libcudart.so.13 libnvrtc.so.12 libnvrtc.so.13 libnvJitLink.so.12
               libnvJitLink.so.13 libnvidia-ml.so.1)
  list(APPEND outputs ${soname}.cpp ${soname}.map)
endforeach()
list(TRANSFORM outputs PREPEND ${generated}/)
add_custom_command(
  OUTPUT ${outputs}
  COMMAND Python::Interpreter -B -E -m api.generate ${generated}
  WORKING_DIRECTORY ${package}
  DEPENDS ${tables}
  COMMENT "Generating the APIs from their tables"
  VERBATIM)
add_custom_target(pobi_generated DEPENDS ${outputs})

function(add_pobi_library target)
  add_library(${target} SHARED ${ARGN})
  add_dependencies(${target} pobi_generated)
  target_include_directories(${target} PRIVATE ${native} ${generated})
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--as-needed LINKER:--enable-new-dtags)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib64)
endfunction()

file(GLOB_RECURSE faces CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE core CONFIGURE_DEPENDS ${native}/core/*.cpp ${native}/devices/*.cpp)
add_pobi_library(pobi_core ${core} ${faces} ${generated}/entries.cpp)
target_link_libraries(pobi_core PRIVATE pobi_jit Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(pobi_core PRIVATE <algorithm> <condition_variable> <deque> <functional> <map> <memory>
                          <mutex> <optional> <string> <unordered_map> <variant> <vector>)
# Its threads never end, so it must stay mapped.
target_link_options(pobi_core PRIVATE LINKER:-z,nodelete LINKER:--gc-sections LINKER:-Bsymbolic
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/core.map")
# Catches a face whose row does not say that it is implemented, or gives it another signature.
set_source_files_properties(${faces} PROPERTIES COMPILE_OPTIONS -Wmissing-declarations)

function(add_api_library name version)
  set(soname lib${name}.so.${version})
  add_pobi_library(${name}${version} ${generated}/${soname}.cpp)
  # A suffix and not SOVERSION, which would install symbolic links. Wheels cannot hold those.
  set_target_properties(${name}${version} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
  target_link_libraries(${name}${version} PRIVATE pobi_core)
  target_link_options(${name}${version} PRIVATE "LINKER:--version-script=${generated}/${soname}.map")
endfunction()

add_api_library(cuda 1)
add_api_library(nvidia-ml 1)
foreach(name cudart nvrtc nvJitLink)
  add_api_library(${name} 12)
  add_api_library(${name} 13)
endforeach()

# The names for -lcuda and the like. The libraries hold no state, so a copy does as well as a link.
# libcudart.so comes from native/toolkit.
install(PROGRAMS $<TARGET_FILE:cuda1> DESTINATION lib64 RENAME libcuda.so)
install(PROGRAMS $<TARGET_FILE:nvrtc13> DESTINATION lib64 RENAME libnvrtc.so)
install(PROGRAMS $<TARGET_FILE:nvJitLink13> DESTINATION lib64 RENAME libnvJitLink.so)
install(PROGRAMS $<TARGET_FILE:nvidia-ml1> DESTINATION lib64 RENAME libnvidia-ml.so)
install(DIRECTORY ${generated}/include/ DESTINATION include)
