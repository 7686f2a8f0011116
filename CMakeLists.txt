cmake_minimum_required(VERSION 3.25)
project(yieldgraph VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# Most of a batch's time, to compile and to lint, goes on the headers that its sources share.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

option(YIELDGRAPH_TESTS "Build the tests" ON)
option(YIELDGRAPH_WERROR "Treat compiler warnings as errors" OFF)
option(YIELDGRAPH_FUZZ "Build for libFuzzer, with Clang's sanitizers. See docs/fuzzing.md" OFF)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
# Before the layers, since it changes how they are compiled.
if(YIELDGRAPH_FUZZ)
  add_subdirectory(fuzz)
endif()

# Each layer may use only those before it, and links to the ones that it names.
foreach(layer
    model
    formats
    sources
    net
    agent
    catalog
    graph
    series
    ingest
    analysis
    ledger
    remote
    report
    views
    store
    answers
    watch
    distributed
    query
    server
    sim
    demo
    cli)
  add_subdirectory(src/${layer})
  list(PREPEND layers_from_the_top yg_${layer})
endforeach()

add_subdirectory(plugins/nccl)
add_subdirectory(packaging)

if(YIELDGRAPH_TESTS)
  include(cmake/thread_sanitizer.cmake)
  add_subdirectory(bench/load)
  enable_testing()
  add_subdirectory(tests)
endif()
