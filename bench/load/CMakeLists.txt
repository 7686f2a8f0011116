file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(yieldgraph-load ${sources})
target_include_directories(yieldgraph-load PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(yieldgraph-load PRIVATE yg_formats yg_net yg_sim
  nlohmann_json::nlohmann_json PkgConfig::ISAL Snappy::snappy Threads::Threads)
set_target_properties(yieldgraph-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
