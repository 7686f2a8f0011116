yg_library(store USES model series
  LINKS Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::RE2 PkgConfig::ZSTD
    PkgConfig::PQ SQLite::SQLite3)
