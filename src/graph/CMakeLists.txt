yg_library(graph USES model)
target_link_libraries(yg_graph PUBLIC Boost::headers)
