/* A GenTL producer: loading it, calling it, and finding its cameras. */
#ifndef CAPTURE_SOURCES_GENTL_PRODUCER_H
#define CAPTURE_SOURCES_GENTL_PRODUCER_H

#include "capture/sources/driver_thread.h"
#include "capture/sources/gentl/api.h"
#include "os/process.h"

#include <stdbool.h>

#define GENTL_PATH_VARIABLE "GENICAM_GENTL64_PATH"
#define GENTL_MAX_INTERFACES 64

/* A thread on which a producer is called. Only its jobs use the calls below. */
struct gentl_caller {
    struct gentl_api api;
    struct driver_thread thread;
};

/* Yields the producer's result. Every pointer must be the job's own: see driver_thread.h. */
#define GENTL_CALL(caller, name, arguments)                                                        \
    (driver_thread_enter(&(caller)->thread, #name),                                                \
     driver_thread_leave(&(caller)->thread, (caller)->api.name ? (caller)->api.name arguments      \
                                                               : GC_ERR_NOT_IMPLEMENTED))
/* The same as a status, with the producer's own words in the message. */
#define GENTL_CHECK(caller, name, arguments)                                                       \
    gentl_explain(caller, #name, GENTL_CALL(caller, name, arguments))

gfy_status gentl_explain(struct gentl_caller *caller, const char *call, int result);

/* Zeroed room for a text, which stays terminated whatever a producer writes within `bytes`. */
struct gentl_text {
    size_t bytes;
    char text[1024];
};
#define GENTL_TEXT ((struct gentl_text){sizeof((struct gentl_text *)NULL)->text - 1, ""})

/* One for each .cti in use. A process may initialise a producer and open each interface only once.
 */
struct gentl_producer {
    struct gentl_producer *next;
    uint64_t process_id;
    void *library;
    unsigned users;
    char path[OS_PATH_BYTES];
    struct gentl_caller caller; /* whose jobs own the rest */
    bool initialised;
    void *system;
    size_t interface_count;
    struct {
        struct gentl_text id;
        void *handle;
    } interfaces[GENTL_MAX_INTERFACES];
};

gfy_status gentl_acquire(const char *path, uint64_t timeout_ns, struct gentl_producer **producer);
/* Returns NULL, or the call in which the producer hung as it closed. */
const char *gentl_release(struct gentl_producer *producer, uint64_t timeout_ns);

struct gentl_camera {
    void *card; /* its interface */
    struct gentl_text id, vendor, model, serial, user_name;
};

/* Runs in a job of the producer's caller. Any result but GFY_PENDING ends the search. */
typedef gfy_status gentl_camera_visitor(struct gentl_producer *producer,
                                        const struct gentl_camera *camera, void *context);
/* Returns GFY_PENDING if the visitor always did. */
gfy_status gentl_visit_cameras(struct gentl_producer *producer, uint64_t timeout_ns,
                               gentl_camera_visitor *visit, void *context);

/* Any result but GFY_PENDING ends the search. */
typedef gfy_status gentl_file_visitor(const char *path, void *context);
/* Visits the .cti files that a source's NAME means: that file, or those of a folder; or those in
 * GENTL_PATH_VARIABLE, of that name if there is one. Fails if there are none. */
gfy_status gentl_visit_files(const char *name, gentl_file_visitor *visit, void *context);

#endif
