collect_sources(sources . base os staging engine move copy)
gpuferry_add_test(unit SOURCES ${sources})
