/* Parses the names of GPUs, and compares them with the driver's. */
#include "engine/gpu_name.h"

#include "base/word.h"

#include <stdio.h>
#include <string.h>

#define UUID_SHAPE "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
#define UUID_PREFIX_BYTES 4
#define MAX_NUMBER_DIGITS 6

static bool is_hex(char letter)
{
    return word_is_digit(letter) || (word_lower(letter) >= 'a' && word_lower(letter) <= 'f');
}

/* A dash belongs to the UUID only if a digit of it follows. Else it joins a pair. */
static bool take_uuid(const char **cursor, struct gpu_name *name)
{
    const char *text = *cursor;
    size_t length = 0;
    *name = (struct gpu_name){.kind = GPU_NAME_UUID};
    for (char wanted; (wanted = UUID_SHAPE[length]) != '\0'; length++) {
        if (wanted == 'x' ? !is_hex(text[length]) : word_lower(text[length]) != word_lower(wanted))
            break;
        if (wanted == '-' && !is_hex(text[length + 1]))
            break;
        name->text[length] = (char)(wanted == 'x' ? word_lower(text[length]) : wanted);
    }
    if (length <= UUID_PREFIX_BYTES)
        return false;
    *cursor += length;
    return true;
}

static bool take_address(const char **cursor, struct gpu_name *name)
{
    const char *text = *cursor;
    uint64_t fields[3] = {0}; /* the domain, the bus and the device */
    uint64_t function;
    size_t count = 0;
    do {
        memmove(fields, fields + 1, 2 * sizeof *fields);
        if (++count > 3 || !word_take_digits(&text, 16, &fields[2]))
            return false;
    } while (*text++ == ':');
    if (count < 2 || text[-1] != '.' || !word_take_digits(&text, 16, &function) ||
        fields[0] > UINT32_MAX || fields[1] > 0xff || fields[2] > 0x1f || function > 7)
        return false;
    name->kind = GPU_NAME_ADDRESS;
    snprintf(name->text, sizeof name->text, "%04x:%02x:%02x.%x", (unsigned)fields[0],
             (unsigned)fields[1], (unsigned)fields[2], (unsigned)function);
    *cursor = text;
    return true;
}

static bool take_number(const char **cursor, struct gpu_name *name)
{
    uint64_t number;
    size_t digits = word_take_digits(cursor, 10, &number);
    name->kind = GPU_NAME_NUMBER;
    snprintf(name->text, sizeof name->text, "%u", (unsigned)number);
    return digits && digits <= MAX_NUMBER_DIGITS;
}

bool gpu_name_take(const char **cursor, struct gpu_name *name)
{
    return take_uuid(cursor, name) || take_address(cursor, name) || take_number(cursor, name);
}

bool gpu_name_same(const struct gpu_name *a, const struct gpu_name *b)
{
    return strcmp(a->text, b->text) == 0;
}

static void spell_uuid(const CUuuid *uuid, char *text)
{
    memcpy(text, UUID_SHAPE, sizeof UUID_SHAPE);
    for (size_t digit = 0; (text = strchr(text, 'x')) != NULL; digit++) {
        unsigned byte = (unsigned char)uuid->bytes[digit / 2];
        *text = "0123456789abcdef"[digit % 2 ? byte % 16 : byte / 16];
    }
}

static gfy_status matches(const struct cuda_driver *cuda, const struct gpu_name *name, int gpu,
                          bool *matching)
{
    char spelled[sizeof name->text];
    if (name->kind == GPU_NAME_UUID) {
        CUuuid uuid;
        TRY(CUDA_CALL(cuda, cuDeviceGetUuid, &uuid, gpu));
        spell_uuid(&uuid, spelled);
        *matching = strncmp(spelled, name->text, strlen(name->text)) == 0;
        return GFY_OK;
    }
    if (name->kind == GPU_NAME_ADDRESS)
        TRY(CUDA_CALL(cuda, cuDeviceGetPCIBusId, spelled, sizeof spelled, gpu));
    else
        snprintf(spelled, sizeof spelled, "%d", gpu);
    struct gpu_name own;
    *matching = gpu_name_take(&(const char *){spelled}, &own) && gpu_name_same(&own, name);
    return GFY_OK;
}

gfy_status gpu_name_find(const struct cuda_driver *cuda, const struct gpu_name *name, int *gpu)
{
    *gpu = -1;
    for (int each = 0; each < cuda->gpus; each++) {
        bool matching;
        TRY(matches(cuda, name, each, &matching));
        if (matching && *gpu >= 0 && name->kind == GPU_NAME_UUID)
            return error_set(GFY_ERROR_ARGUMENT,
                             "%s begins the UUIDs of GPUs %d and %d. Give more of it", name->text,
                             *gpu, each);
        if (matching)
            *gpu = each;
    }
    return GFY_OK;
}
