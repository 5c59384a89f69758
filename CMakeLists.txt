cmake_minimum_required(VERSION 3.18)
project(pobi LANGUAGES CXX)

option(POBI_WERROR "Treat compiler warnings as errors" OFF)
set(POBI_SANITIZE "" CACHE STRING "Build the CUDA libraries with these sanitizers, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options(-Wall -Wextra)
if(POBI_WERROR)
  add_compile_options(-Werror)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

# The auditor runs in a namespace of its own, where a sanitizer cannot.
add_subdirectory(native/loader)

if(POBI_SANITIZE)
  add_compile_options(-fsanitize=${POBI_SANITIZE} -O1 -g1)
  add_link_options(-fsanitize=${POBI_SANITIZE})
else()
  # Hosts bring their own libstdc++. A sanitizer needs the shared one, to see its allocations and locks.
  add_link_options(-static-libstdc++)
endif()

add_subdirectory(native/jit)
add_subdirectory(native/api)
add_subdirectory(native/toolkit)

install(DIRECTORY native/include/ DESTINATION include)
