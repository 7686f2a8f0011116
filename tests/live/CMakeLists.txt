# These start the real program, and other people's. Each skips what it lacks, and says so.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)

# unittest succeeds even where it has skipped everything, which must not read as a pass.
set(all_skipped "Ran 0 tests[^\n]*\n\nOK .skipped=[0-9]+.\n$")
foreach(count RANGE 1 9)
  list(APPEND all_skipped "Ran ${count} test[^\n]*\n\nOK .skipped=${count}.\n$")
endforeach()

foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  string(REPLACE test_ live_ name ${name})
  add_test(NAME ${name} COMMAND python3 -B ${script} -v)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT YIELDGRAPH=$<TARGET_FILE:yieldgraph> LABELS live TIMEOUT 900 SKIP_RETURN_CODE 77
    SKIP_REGULAR_EXPRESSION "${all_skipped}")
endforeach()
