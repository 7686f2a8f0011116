yg_library(ingest USES catalog graph series LINKS Boost::headers)
