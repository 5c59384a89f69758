# What makes the home a toolkit to build systems: bin/nvcc, and the names that they link with.
#
# A program that g++ or CMake links gets no run path from us, and must still run by itself. For a library
# with no soname, the linker records the path that it was found at. So each library has such a twin in
# lib64/by-path, and the names for -l are linker scripts that lead there.

install(PROGRAMS nvcc DESTINATION bin)
install(PROGRAMS nvcc DESTINATION bin RENAME ptxas)

function(install_linker_script folder name inputs)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${folder}/${name})
  file(GENERATE OUTPUT ${script} CONTENT "/* GNU ld script */\nINPUT(${inputs})\n")
  install(FILES ${script} DESTINATION ${folder})
endfunction()

function(add_twin original)
  set(twin ${original}_by_path)
  add_library(${twin} SHARED)
  foreach(property LINK_LIBRARIES LINK_OPTIONS OUTPUT_NAME SUFFIX)
    get_target_property(${property} ${original} ${property})
    set_property(TARGET ${twin} PROPERTY ${property} "${${property}}")
  endforeach()
  set_target_properties(${twin} PROPERTIES NO_SONAME ON INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${twin} LIBRARY DESTINATION lib64/by-path)
  install_linker_script(lib64/stubs lib${OUTPUT_NAME}.so ../by-path/lib${OUTPUT_NAME}${SUFFIX})
endfunction()

get_directory_property(libraries DIRECTORY ../api DEFINITION newest)
foreach(library ${libraries})
  add_twin(${library})
endforeach()

# The runtime brings the others with it, so that `-lcudart -lcuda` needs no run path either.
list(REMOVE_ITEM libraries cudart13)
list(TRANSFORM libraries REPLACE ".+" "by-path/$<TARGET_FILE_NAME:\\0>")
list(JOIN libraries " " others)
set(runtime "by-path/libcudart.so.13 AS_NEEDED(${others})")
install_linker_script(lib64 libcudart.so "${runtime}")
install_linker_script(lib64 libcudart_static.a "${runtime}")
install_linker_script(lib64/stubs libcudart_static.a ../by-path/libcudart.so.13)

foreach(name cublas cublasLt cufft curand cusolver cusparse nccl)
  install_linker_script(lib64 lib${name}_static.a "-l${name}")
  install_linker_script(lib64/stubs lib${name}_static.a "-l${name}")
endforeach()

# Builds link these by habit. pobi needs nothing from them.
foreach(name libcudadevrt.a libculibos.a libnvToolsExt.a)
  file(GENERATE OUTPUT ${name} CONTENT "!<arch>\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION lib64)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION lib64/stubs)
endforeach()
