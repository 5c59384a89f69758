# The auditor is loaded into every process under `pobi run`, so it needs nothing but libc. Exceptions would
# bring in thread-local storage, and the dynamic loader ignores an auditor that has too much of that.
add_library(pobi_loader MODULE audit.cpp elf_file.cpp jumps_x86_64.cpp libraries.cpp nvvm.cpp
            static_runtime.cpp)
target_compile_features(pobi_loader PRIVATE cxx_std_20)
target_compile_options(pobi_loader PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
target_link_options(pobi_loader PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--as-needed,--exclude-libs,ALL,--no-undefined)
target_link_libraries(pobi_loader PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS pobi_loader LIBRARY DESTINATION lib64)
