/* The options of gpuferry capture that convert frames. */
#ifndef CAPTURE_CONVERT_OPTIONS_H
#define CAPTURE_CONVERT_OPTIONS_H

#include "base/error.h"

gfy_status convert_read_target(const char *value, void *target); /* const char * */
gfy_status convert_read_yuv(const char *value, void *target);    /* const char * */
/* float[3], from one number for all or three between commas. Each may be a fraction: 1/255. */
gfy_status convert_read_means(const char *value, void *target);
gfy_status convert_read_scales(const char *value, void *target); /* the same, and none is 0 */

#endif
