# Each subject gets a row, and checks the bytes that it copied.
if(NOT WIN32)
    gpuferry_add_command_test(benchmark_growth COMMAND
        sh -c "rows=$(\"$0\" --quick) && [ $(echo \"$rows\" | grep -c ' ms .* MiB ') = 7 ]"
        $<TARGET_FILE:benchmark_growth>)
endif()
