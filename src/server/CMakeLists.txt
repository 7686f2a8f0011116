set(openapi ${PROJECT_SOURCE_DIR}/docs/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${openapi})
file(READ ${openapi} text)
file(CONFIGURE OUTPUT openapi.inc CONTENT "R\"json(@text@)json\"\n" @ONLY)

yg_library(server USES distributed query remote sources views watch
  LINKS nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::TOML Snappy::snappy)
target_include_directories(yg_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(yg_server PRIVATE YIELDGRAPH_VERSION="${PROJECT_VERSION}")
