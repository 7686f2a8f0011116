yg_library(cli USES agent demo remote server sim views LINKS nlohmann_json::nlohmann_json)

# CLI11 is slow to optimise, and runs once. The linker keeps the first copy that it meets of each
# inline function, such as std::string's, so this unoptimised file is a library that is linked last.
get_target_property(sources yg_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "/arguments\\.cpp$")
set_property(TARGET yg_cli PROPERTY SOURCES ${sources})
add_library(yg_arguments STATIC arguments.cpp)
target_compile_definitions(yg_arguments PRIVATE YIELDGRAPH_VERSION="${PROJECT_VERSION}")
target_compile_options(yg_arguments PRIVATE -O0)
target_link_libraries(yg_arguments PRIVATE yg_sim CLI11::CLI11)
target_link_libraries(yg_cli INTERFACE yg_arguments)

add_executable(yieldgraph main.cpp)
target_link_libraries(yieldgraph PRIVATE yg_cli ${layers_from_the_top} yg_arguments)
if(JEMALLOC_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT YIELDGRAPH_FUZZ)
  target_link_libraries(yieldgraph PRIVATE PkgConfig::JEMALLOC)
endif()
set_target_properties(yieldgraph PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS yieldgraph)
