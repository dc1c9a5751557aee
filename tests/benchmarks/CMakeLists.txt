# Each subject gets a row, and the batch's bytes are checked.
if(NOT WIN32)
    gpuferry_add_command_test(benchmark_growth COMMAND
        sh -c "rows=$(\"$0\" --quick) && [ $(echo \"$rows\" | grep -c ' ms .* MiB ') = 4 ]"
        $<TARGET_FILE:benchmark_growth>)
endif()
