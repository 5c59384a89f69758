add_library(pobi_jit STATIC
  cache.cpp client.cpp digest.cpp gloo.cpp identity.cpp image.cpp index.cpp interpreter.cpp link.cpp
  memory_probe.cpp process.cpp progress.cpp source.cpp survey.cpp worker.cpp)
target_include_directories(pobi_jit PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(pobi_jit PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
