yg_library(analysis USES ingest LINKS Boost::headers Threads::Threads)
