#include "convert/cases.h"

TEST_MAIN(value_cases, layout_cases)
