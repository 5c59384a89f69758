cmake_minimum_required(VERSION 3.20)
project(scale LANGUAGES CXX)

# CMake itself looks at CUDACXX and PATH. Projects that honour CUDA_HOME do so like this.
if(DEFINED ENV{CUDA_HOME})
  set(CMAKE_CUDA_COMPILER $ENV{CUDA_HOME}/bin/nvcc)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

add_library(scale STATIC arithmetic.cu state.cu scale.cu)
set_target_properties(scale PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_STANDARD 17)

add_executable(app main.cpp)
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(app PRIVATE scale CUDA::cuda_driver CUDA::cudart)
