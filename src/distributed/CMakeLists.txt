yg_library(distributed USES remote watch LINKS Boost::headers Snappy::snappy)
