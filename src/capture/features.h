/* A camera's features: what a kind of source defines for them, and what the capture does with it.
 * All of this is called with the device's lock held, or before the capture is open. */
#ifndef CAPTURE_FEATURES_H
#define CAPTURE_FEATURES_H

#include "base/error.h"
#include "gpuferry/control.h"

/* Names are the device's own, to the letter. GFY_END means that there is no such feature. */
struct feature_calls {
    /* Fills in the name alone. */
    gfy_status (*name_at)(gfy_capture *capture, size_t index, gfy_feature *feature);
    /* Fills in the rest of a zeroed feature that has its name. If only the value cannot be read, it
     * does that too, and fails. */
    gfy_status (*describe)(gfy_capture *capture, gfy_feature *feature);
    /* A boolean's value is 0 or 1, and a choice's is one of its choices. A number that is malformed
     * or not allowed gives GFY_ERROR_UNSUPPORTED. */
    gfy_status (*write)(gfy_capture *capture, const gfy_feature *feature, const char *value);
};

/* What gfy_feature_set was given, for a camera that is reopened. */
struct setting;

/* Sets a feature whose name and value are as people type them. */
gfy_status features_apply(gfy_capture *capture, const char *name, const char *value);
/* Keeps a value for features_restore. */
gfy_status features_remember(gfy_capture *capture, const char *name, const char *value);
gfy_status features_restore(gfy_capture *capture);
void features_forget(gfy_capture *capture);

struct feature_text {
    char text[640];
};

/* "1 to 40, in steps of 2" or "Off, On". Empty if the type says all that there is to say. */
struct feature_text feature_allowed(const gfy_feature *feature);
/* "integer", "float" and so on, by gfy_feature_type. */
extern const char *const feature_type_names[];

#endif
