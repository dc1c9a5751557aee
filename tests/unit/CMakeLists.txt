collect_sources(sources . base os staging engine move)
gpuferry_add_test(unit SOURCES ${sources})
