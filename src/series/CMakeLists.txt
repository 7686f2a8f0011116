yg_library(series USES model LINKS Boost::headers)
# Its loops over samples are most of the work, and at -O2 none is vectorised.
target_compile_options(yg_series PRIVATE $<$<CONFIG:Release>:-O3>)
