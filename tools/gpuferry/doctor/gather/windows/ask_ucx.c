/* UCX has no build for Windows. */
#include "doctor/gather/gather.h"

gfy_status ask_ucx(char answer[NAME_BYTES])
{
    answer[0] = '\0';
    return error_set(GFY_ERROR_UNSUPPORTED, "UCX runs only on Linux");
}
