yg_library(series USES model LINKS Boost::headers)
