# Every part of the benchmark, on a tiny cluster. It fails on a wrong diagnosis; no time counts.
add_test(NAME bench COMMAND python3 -B ${PROJECT_SOURCE_DIR}/bench/cluster.py
  --program $<TARGET_FILE:yieldgraph> --generator $<TARGET_FILE:yieldgraph-load> --peers none
  --gpus 32 --minutes 20 --shards 2 --runs 1 --scrape-interval 0.2
  --sizes 32 --scale-minutes 20 --live-seconds 1 --gpu-days 0.1)
set_tests_properties(bench PROPERTIES LABELS live TIMEOUT 900)
