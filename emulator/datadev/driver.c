/* The model's driver: its descriptors, its ioctls and its buffers in host memory. */
#include "emulator/datadev/private.h"

#include "os/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The driver's bare -1. */
#define REFUSED (-EPERM)
/* The kernel's ENOTSUPP, for which the C library has no name. */
#define NO_GPU_SUPPORT (-524)
#define READ_RECORD_BYTES 40
#define WRITE_RECORD_BYTES 32
#define CORE_AT 0x28000

static uint32_t get(const void *record, size_t offset)
{
    uint32_t value;
    memcpy(&value, (const char *)record + offset, sizeof value);
    return value;
}

static void put(void *record, size_t offset, uint32_t value)
{
    memcpy((char *)record + offset, &value, sizeof value);
}

static size_t all_buffers(void)
{
    return SEND_BUFFERS + model->plan.buffers;
}

/* Takes the lock too. */
static struct model_file *enter(int descriptor)
{
    os_mutex_lock(&model_lock);
    model_pins_notice_frees();
    for (size_t i = 0; i < MAX_FILES; i++)
        if (model->files[i].readable.open && model->files[i].readable.handle == descriptor)
            return &model->files[i];
    return NULL;
}

static long leave(long result)
{
    os_mutex_unlock(&model_lock);
    return result;
}

static int open_file(const char *path, const char *family)
{
    (void)family;
    if (strcmp(path, MODEL_PATH) != 0)
        return -ENOENT;
    enter(-1);
    if (model->plan.open_error)
        return (int)leave(-model->plan.open_error);
    struct model_file *file = model->files;
    while (file < model->files + MAX_FILES && file->readable.open)
        file++;
    if (file == model->files + MAX_FILES || !os_pollable_open(&file->readable))
        return (int)leave(-EMFILE);
    model->counts.descriptors++;
    return (int)leave((long)file->readable.handle);
}

static void take_back(struct model_buffer *buffer)
{
    model->counts.lent_buffers -= buffer->lent;
    *buffer = (struct model_buffer){0};
}

/* This neither stops the GPU core nor unpins. */
static int close_file(int descriptor)
{
    struct model_file *file = enter(descriptor);
    for (size_t i = 0; file && i < all_buffers(); i++)
        if (model->buffers[i].holder == file)
            take_back(&model->buffers[i]);
    for (size_t i = 0; i < DESTINATIONS; i++)
        if (model->claims[i] == file)
            model->claims[i] = NULL;
    if (file) {
        os_pollable_close(&file->readable);
        memset(file, 0, sizeof *file);
        model->counts.descriptors--;
    }
    leave(0);
    return 0;
}

static long claim(struct model_file *file, const uint8_t *mask)
{
    for (size_t i = 0; i < DESTINATIONS; i++)
        if (file->has_claimed || (mask[i / 8] >> i % 8 & 1 && model->claims[i]))
            return REFUSED;
    for (size_t i = 0; i < DESTINATIONS; i++) {
        if (mask[i / 8] >> i % 8 & 1) {
            model->claims[i] = file;
            file->has_claimed = true;
        }
    }
    return 0;
}

static long hand_back(const struct model_file *file, const void *indices, size_t count)
{
    if (count > all_buffers())
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = get(indices, 4 * i);
        if (index >= all_buffers())
            return -EINVAL;
        if (model->buffers[index].holder == file && model->buffers[index].lent)
            take_back(&model->buffers[index]);
        else
            model_offend("buffer %u was handed back, but not held", index);
    }
    return 0;
}

static long reach_register(void *record, bool writing)
{
    uint32_t offset = get(record, 0);
    bool in_core = offset - CORE_AT < REGISTER_BYTES;
    if (offset < 0x10000 || offset > 0xfffffc || get(record, 4))
        return REFUSED;
    if (writing && in_core)
        register_write(offset - CORE_AT, get(record, 8));
    else if (in_core)
        put(record, 8, register_read(offset - CORE_AT));
    else if (!writing)
        put(record, 8, model->unplugged ? UINT32_MAX : offset == 0x20428 && !model->plan.no_core);
    return 0;
}

static long answer_for_gpu(unsigned long command, const void *argument)
{
    const struct model_plan *plan = &model->plan;
    bool usable = plan->cuda && !plan->driver_lacks_gpu && !plan->no_core &&
                  plan->core <= (plan->newer_driver ? 5U : 4U);
    if (command == 0x8005)
        return usable;
    if (!usable)
        return NO_GPU_SUPPORT;
    if (command == 0x8007)
        return plan->max_slots;
    return command == 0x8002 ? model_pins_add(argument) : model_pins_remove_all();
}

static long answer(struct model_file *file, unsigned long command, void *argument)
{
    switch (command & 0xffff) {
    case 0x1001:
        return (long)all_buffers();
    case 0x1002:
        return model->plan.buffer_bytes;
    case 0x1005:
        return hand_back(file, argument, command >> 16);
    case 0x1008:
        return claim(file, argument);
    case 0x1009:
        return model->plan.interface;
    case 0x100a:
    case 0x100b:
        return reach_register(argument, command == 0x100a);
    case 0x100c:
        return model->plan.buffers;
    case 0x8002:
    case 0x8003:
    case 0x8005:
    case 0x8007:
        return answer_for_gpu(command, argument);
    default:
        return REFUSED;
    }
}

static long control(int descriptor, unsigned long command, void *argument)
{
    struct model_file *file = enter(descriptor);
    return leave(file ? answer(file, command, argument) : -EBADF);
}

static long lend(struct model_file *file, char *records, size_t bytes)
{
    if (bytes % READ_RECORD_BYTES)
        return REFUSED;
    if (bytes / READ_RECORD_BYTES > all_buffers())
        return -EINVAL;
    size_t count = size_min(bytes / READ_RECORD_BYTES, file->count);
    for (size_t i = 0; i < count; i++) {
        char *record = records + i * READ_RECORD_BYTES;
        uint32_t index = file->queue[file->first++ % MAX_BUFFERS];
        struct model_buffer *buffer = &model->buffers[index];
        if (get(record, 0) || get(record, 4))
            model_offend("a read asked for a copy, which the model does not make");
        buffer->lent = true;
        put(record, 8, buffer->destination);
        put(record, 12, buffer->flags);
        put(record, 16, index);
        put(record, 20, buffer->errors);
        put(record, 32, buffer->bytes);
    }
    file->count -= count;
    model->counts.lent_buffers += count;
    model->counts.reads += count != 0;
    os_pollable_set(&file->readable, file->count);
    return (long)count;
}

static long read_file(int descriptor, void *records, size_t bytes)
{
    struct model_file *file = enter(descriptor);
    return leave(file ? lend(file, records, bytes) : -EBADF);
}

static long send_piece(const void *record, size_t record_bytes)
{
    const void *data;
    if (record_bytes != WRITE_RECORD_BYTES)
        return REFUSED;
    memcpy((void *)&data, record, sizeof data);
    uint32_t flags = get(record, 12);
    uint32_t bytes = get(record, 20);
    if (!data || !bytes || bytes > model->plan.buffer_bytes || get(record, 8) >= DESTINATIONS)
        return REFUSED;
    if (model->busy_send_buffers == SEND_BUFFERS)
        return 0;
    struct model_frame *frame = &model->assembly.frame;
    char *grown = realloc(model->assembly.owned, frame->bytes + bytes);
    if (!grown)
        return -ENOMEM;
    model->assembly.owned = grown;
    model->busy_send_buffers++;
    model->counts.pieces++;
    memcpy(grown + frame->bytes, data, bytes);
    frame->first_user = frame->bytes ? frame->first_user : (uint8_t)flags;
    frame->last_user = (uint8_t)(flags >> 8);
    frame->destination = get(record, 8);
    frame->bytes += bytes;
    if (!(flags & GOES_ON)) {
        model_receive(model->assembly);
        model->assembly = (struct queued_frame){0};
    }
    return bytes;
}

static long write_file(int descriptor, const void *record, size_t bytes)
{
    struct model_file *file = enter(descriptor);
    return leave(file ? send_piece(record, bytes) : -EBADF);
}

static int map(int descriptor, uint64_t offset, size_t bytes, void **address)
{
    struct model_file *file = enter(descriptor);
    size_t buffer_bytes = model->plan.buffer_bytes;
    size_t end = all_buffers() * buffer_bytes;
    if (!file)
        return (int)leave(-EBADF);
    if (offset == end + CORE_AT && bytes == REGISTER_BYTES)
        *address = (void *)model->registers;
    else if (offset < end && offset % buffer_bytes == 0 && bytes == buffer_bytes)
        *address = model->memory + offset;
    else
        return (int)leave(REFUSED);
    model->counts.mappings++;
    return (int)leave(0);
}

static bool is_registered(const void *address)
{
    const struct cuda_driver *cuda = model->plan.cuda;
    unsigned type = 0;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    return cuda && !cuda->cuPointerGetAttributes(1, &asked, &answer, cuda_address(address)) &&
           type == CU_MEMORYTYPE_HOST;
}

static int unmap(void *address, size_t bytes)
{
    (void)bytes;
    enter(-1);
    /* Descriptors share the model's addresses, so another may be who registered them. */
    if (!model->plan.will_not_register && model->counts.descriptors == 1 && is_registered(address))
        model_offend("a mapping was removed while registered with the GPU");
    model->counts.mappings--;
    leave(0);
    return 0;
}

static int lock_file(int descriptor, enum os_device_lock lock)
{
    struct model_file *file = enter(descriptor);
    if (!file)
        return (int)leave(-EBADF);
    file->lock = OS_DEVICE_UNLOCKED;
    for (size_t i = 0; lock && i < MAX_FILES; i++) {
        enum os_device_lock other = model->files[i].lock;
        if (other == OS_DEVICE_EXCLUSIVE || (other && lock == OS_DEVICE_EXCLUSIVE))
            return (int)leave(-EWOULDBLOCK);
    }
    file->lock = lock;
    return (int)leave(0);
}

const struct os_device_calls model_calls = {.open = open_file,
                                            .close = close_file,
                                            .control = control,
                                            .read = read_file,
                                            .write = write_file,
                                            .map = map,
                                            .unmap = unmap,
                                            .lock = lock_file};

/* 0 if there is none. */
static size_t find_free_buffer(void)
{
    for (size_t left = model->plan.buffers; left; left--) {
        size_t index = SEND_BUFFERS + model->next_buffer++ % model->plan.buffers;
        if (!model->buffers[index].holder)
            return index;
    }
    return 0;
}

static void fill_buffer(size_t index, struct model_file *file, const struct model_frame *frame)
{
    size_t done = model->delivered_bytes;
    size_t bytes = size_min(frame->bytes - done, model->plan.buffer_bytes);
    bool last = done + bytes == frame->bytes;
    memcpy(model->memory + index * model->plan.buffer_bytes, (const char *)frame->data + done,
           bytes);
    struct model_buffer *buffer = &model->buffers[index];
    *buffer = (struct model_buffer){.holder = file,
                                    .destination = frame->destination,
                                    .flags = last && !frame->continued ? 0 : GOES_ON,
                                    .errors = !bytes,
                                    .bytes = (uint32_t)bytes};
    if (!done) {
        buffer->flags |= frame->first_user | frame->extra_status;
        buffer->errors |= frame->errors;
        buffer->bytes = frame->forged_bytes ? frame->forged_bytes : buffer->bytes;
    }
    buffer->flags |= last ? frame->last_user << 8 : 0;
    file->queue[(file->first + file->count++) % MAX_BUFFERS] = (uint32_t)index;
    os_pollable_set(&file->readable, true);
    model->delivered_bytes += bytes;
}

static bool deliver_piece(void)
{
    if (!model->incoming.count || (register_read(AT_STEERING) & 1 && !model->delivered_bytes))
        return false;
    const struct model_frame *frame = &model->incoming.list[model->incoming.first].frame;
    struct model_file *file = model->claims[frame->destination];
    size_t index = file ? find_free_buffer() : 0;
    if (file && !index)
        return false;
    if (file)
        fill_buffer(index, file, frame);
    if (file && model->delivered_bytes < frame->bytes)
        return true;
    free(frame_queue_take(&model->incoming).owned);
    model->delivered_bytes = 0;
    model->counts.dropped += !file;
    model->counts.begun += !!file;
    model->counts.landed += !!file;
    model->counts.landed_ns = os_clock_ns();
    return true;
}

bool driver_step(void)
{
    if (!model->deaf)
        model->busy_send_buffers = 0;
    return deliver_piece();
}
