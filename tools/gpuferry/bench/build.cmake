# Each subfolder NAME is a benchmark, and defines `const struct bench_kind NAME_bench`.
file(GLOB benchmarks CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}
     ${CMAKE_CURRENT_LIST_DIR}/*/*.c)
list(TRANSFORM benchmarks REPLACE "/.*" "")
list(REMOVE_DUPLICATES benchmarks)
if(WIN32) # SLAC's driver and UCX are for Linux
    list(REMOVE_ITEM benchmarks datadev serve)
    get_target_property(bench_sources command_bench SOURCES)
    list(FILTER bench_sources EXCLUDE REGEX "/bench/(datadev|serve)/[^/]*$")
    set_target_properties(command_bench PROPERTIES SOURCES "${bench_sources}")
else()
    target_link_libraries(command_bench PUBLIC datadev_model)
endif()
write_name_list(benchmarks.inc ${benchmarks})
