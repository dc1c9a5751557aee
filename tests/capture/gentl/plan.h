/* How the tests' GenTL producer behaves. It has one camera, whose frames come when they are due. */
#ifndef CAPTURE_GENTL_PLAN_H
#define CAPTURE_GENTL_PLAN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLAN_WIDTH 64
#define PLAN_HEIGHT 8
#define PLAN_PAYLOAD_BYTES 1024
#define PLAN_DESCRIPTION_ADDRESS 0x10000

/* As camera.xml has them, in words of 4 bytes. */
enum plan_register {
    REGISTER_VERSION,
    REGISTER_WIDTH,
    REGISTER_ACQUIRING,
    REGISTER_TRIGGER,
    REGISTER_RED_GAIN,
    REGISTER_BLUE_GAIN,
    REGISTERS
};

/* An answer to a query about a buffer, in place of the usual one. */
struct plan_answer {
    int part; /* counted from 1, or 0 for the buffer itself */
    int32_t what;
    int64_t value; /* PLAN_UNKNOWN makes the query fail. A part's base is an offset */
};
#define PLAN_UNKNOWN INT64_MIN

struct plan {
    /* Set these only while no frame is due. */
    uint64_t next_id;
    struct plan_answer answers[12];
    size_t answer_count;
    uint32_t parts;
    uint32_t empty_interfaces; /* before the camera's */
    bool returns_a_stranger;
    const char *url;
    const void *description;
    size_t description_bytes;
    void (*write)(void *buffer, size_t bytes, uint64_t id);
    bool (*can_pin)(void *buffer); /* NULL accepts any address */
    void (*pause)(void);
    _Atomic unsigned refused_buffers; /* so many announcements fail */

    const char *_Atomic hangs_in;
    const char *_Atomic fails_in;
    _Atomic bool unplugged;
    _Atomic unsigned due; /* frames that the camera has yet to send */
    _Atomic uint64_t underruns;
    _Atomic uint32_t registers[REGISTERS];

    _Atomic int open; /* handles, events and buffers, and the library itself */
    _Atomic unsigned queued;
};

/* What the producer exports as gpuferry_test_plan. */
typedef struct plan *plan_getter(void);

#endif
