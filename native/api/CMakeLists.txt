# libpobi_core.so holds all behaviour and state. The other libraries only export its entry points.

set(native ${PROJECT_SOURCE_DIR}/native)
set(package ${PROJECT_SOURCE_DIR}/src/pobi)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${package}/api/*.py ${package}/api/*.toml)
set(outputs entries.cpp faces.h api_types.h driver_api_types.h runtime_api_types.h nvrtc_api_types.h
            nvjitlink_api_types.h nvml_api_types.h)

# NAME.VERSION, with the newest version of each name last.
set(libraries cuda.1 nvidia-ml.1 cudart.12 cudart.13 nvrtc.12 nvrtc.13 nvJitLink.12 nvJitLink.13 cublas.12
              cublas.13 cublasLt.12 cublasLt.13 cufft.11 cufft.12 curand.10 cusolver.11 cusolver.12 cusparse.12
              cudnn.9 nccl.2)
# These have no headers, and no names for -l.
set(placeholders cupti.12 cupti.13 cufile.0 cusparseLt.0 cudss.0 nvshmem_host.3)
foreach(library ${libraries} ${placeholders})
  string(REPLACE "." ".so." soname lib${library})
  list(APPEND outputs ${soname}.cpp ${soname}.map)
endforeach()

# Each area of a math library's table becomes a file of entry points, for its source file to include.
file(GLOB_RECURSE math_tables RELATIVE ${package}/api/math CONFIGURE_DEPENDS ${package}/api/math/*.toml)
list(FILTER math_tables INCLUDE REGEX "/functions/|/library.toml")
list(TRANSFORM math_tables REPLACE "/functions/(.*).toml" "/\\1.inc")
list(TRANSFORM math_tables REPLACE "/library.toml" "/api.h")
list(APPEND outputs ${math_tables} math_entries.cpp)
list(TRANSFORM outputs PREPEND ${generated}/)

# The generator leaves unchanged files alone, so that what includes them is not compiled again.
add_custom_command(
  OUTPUT ${generated}/stamp
  BYPRODUCTS ${outputs}
  COMMAND Python::Interpreter -B -E -m api.generate ${generated}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
  WORKING_DIRECTORY ${package}
  DEPENDS ${tables}
  COMMENT "Generating the APIs from their tables"
  VERBATIM)
add_custom_target(pobi_generated DEPENDS ${generated}/stamp)

function(add_pobi_library target)
  add_library(${target} SHARED ${ARGN})
  add_dependencies(${target} pobi_generated)
  target_include_directories(${target} PRIVATE ${native} ${generated})
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--as-needed LINKER:--enable-new-dtags)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib64)
endfunction()

file(GLOB_RECURSE faces CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE core CONFIGURE_DEPENDS ${native}/core/*.cpp ${native}/devices/*.cpp ${native}/libs/*.cpp)
add_pobi_library(pobi_core ${core} ${faces} ${generated}/entries.cpp ${generated}/math_entries.cpp)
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
  set(target ${name}${version})
  # Objects of their own, which the twin in native/toolkit shares.
  add_library(${target}_objects OBJECT ${generated}/${soname}.cpp)
  add_dependencies(${target}_objects pobi_generated)
  target_include_directories(${target}_objects PRIVATE ${native} ${generated})
  add_pobi_library(${target})
  # A suffix and not SOVERSION, which would install symbolic links. Wheels cannot hold those.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
  target_link_libraries(${target} PRIVATE ${target}_objects pobi_core)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${generated}/${soname}.map")
endfunction()

foreach(library ${placeholders})
  string(REPLACE "." ";" parts ${library})
  add_api_library(${parts})
endforeach()

foreach(library ${libraries})
  string(REPLACE "." ";" parts ${library})
  add_api_library(${parts})
  list(GET parts 0 name)
  list(APPEND names ${name})
  string(REPLACE "." "" newest_${name} ${library})
endforeach()

# The names for -lcuda and the like. The libraries hold no state, so a copy does as well as a link.
# libcudart.so comes from native/toolkit.
list(REMOVE_DUPLICATES names)
foreach(name ${names})
  list(APPEND newest ${newest_${name}})
  if(NOT name STREQUAL cudart)
    install(PROGRAMS $<TARGET_FILE:${newest_${name}}> DESTINATION lib64 RENAME lib${name}.so)
  endif()
endforeach()
install(DIRECTORY ${generated}/include/ DESTINATION include)
