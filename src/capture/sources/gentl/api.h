/* The part of GenTL 1.5 that the library uses. Constants have the standard's names, and a test
 * holds them to the reference implementation. On 64-bit systems GenTL has the usual calling
 * convention. */
#ifndef CAPTURE_SOURCES_GENTL_API_H
#define CAPTURE_SOURCES_GENTL_API_H

#include <stddef.h>
#include <stdint.h>

#define GENTL_INFINITE UINT64_MAX

enum {
    GC_ERR_SUCCESS = 0,
    GC_ERR_NOT_INITIALIZED = -1002,
    GC_ERR_NOT_IMPLEMENTED = -1003,
    GC_ERR_RESOURCE_IN_USE = -1004,
    GC_ERR_ACCESS_DENIED = -1005,
    GC_ERR_INVALID_HANDLE = -1006,
    GC_ERR_INVALID_PARAMETER = -1009,
    GC_ERR_IO = -1010,
    GC_ERR_TIMEOUT = -1011,
    GC_ERR_NOT_AVAILABLE = -1014,
    GC_ERR_INVALID_ADDRESS = -1015,
    GC_ERR_INVALID_VALUE = -1019,
    GC_ERR_BUSY = -1022,

    DEVICE_ACCESS_CONTROL = 3,
    DEVICE_ACCESS_EXCLUSIVE = 4,
    DEVICE_INFO_VENDOR = 1,
    DEVICE_INFO_MODEL = 2,
    DEVICE_INFO_USER_DEFINED_NAME = 6,
    DEVICE_INFO_SERIAL_NUMBER = 7,
    DEVICE_INFO_TIMESTAMP_FREQUENCY = 9,
    URL_INFO_URL = 0,
    EVENT_NEW_BUFFER = 1,

    ACQ_START_FLAGS_DEFAULT = 0,
    ACQ_STOP_FLAGS_DEFAULT = 0,
    ACQ_STOP_FLAGS_KILL = 1,
    ACQ_QUEUE_ALL_DISCARD = 4,
    STREAM_INFO_NUM_UNDERRUN = 2,
    STREAM_INFO_PAYLOAD_SIZE = 7,
    STREAM_INFO_DEFINES_PAYLOADSIZE = 9,
    STREAM_INFO_BUF_ANNOUNCE_MIN = 12,
    STREAM_INFO_BUF_ALIGNMENT = 13,

    BUFFER_INFO_TIMESTAMP = 3,
    BUFFER_INFO_IS_INCOMPLETE = 7,
    BUFFER_INFO_SIZE_FILLED = 9,
    BUFFER_INFO_WIDTH = 10,
    BUFFER_INFO_HEIGHT = 11,
    BUFFER_INFO_XOFFSET = 12,
    BUFFER_INFO_YOFFSET = 13,
    BUFFER_INFO_XPADDING = 14,
    BUFFER_INFO_FRAMEID = 16,
    BUFFER_INFO_IMAGEPRESENT = 17,
    BUFFER_INFO_IMAGEOFFSET = 18,
    BUFFER_INFO_PAYLOADTYPE = 19,
    BUFFER_INFO_PIXELFORMAT = 20,
    BUFFER_INFO_PIXELFORMAT_NAMESPACE = 21,
    BUFFER_INFO_DELIVERED_IMAGEHEIGHT = 22,
    BUFFER_INFO_DELIVERED_CHUNKPAYLOADSIZE = 23,
    BUFFER_INFO_DATA_SIZE = 27,
    BUFFER_INFO_TIMESTAMP_NS = 28,
    BUFFER_INFO_DATA_LARGER_THAN_BUFFER = 29,

    BUFFER_PART_INFO_BASE = 0,
    BUFFER_PART_INFO_DATA_SIZE = 1,
    BUFFER_PART_INFO_DATA_TYPE = 2,
    BUFFER_PART_INFO_DATA_FORMAT = 3,
    BUFFER_PART_INFO_WIDTH = 5,
    BUFFER_PART_INFO_HEIGHT = 6,
    BUFFER_PART_INFO_XOFFSET = 7,
    BUFFER_PART_INFO_YOFFSET = 8,
    BUFFER_PART_INFO_XPADDING = 9,
    BUFFER_PART_INFO_DELIVERED_IMAGEHEIGHT = 11,
    PART_DATATYPE_2D_IMAGE = 1,
    PART_DATATYPE_CONFIDENCE_MAP = 9,

    PAYLOAD_TYPE_UNKNOWN = 0,
    PAYLOAD_TYPE_IMAGE = 1,
    PAYLOAD_TYPE_CHUNK_DATA = 4,
    PAYLOAD_TYPE_JPEG = 5,
    PAYLOAD_TYPE_MULTI_PART = 10,
    PIXELFORMAT_NAMESPACE_UNKNOWN = 0,
    PIXELFORMAT_NAMESPACE_GEV = 1,
    PIXELFORMAT_NAMESPACE_PFNC_32BIT = 4
};

/* What EventGetData gives for EVENT_NEW_BUFFER. */
struct gentl_new_buffer {
    void *buffer;
    void *user;
};

/* The parameters that end each query: what is asked, and the answer's type, place and size. */
#define GENTL_QUERY int32_t what, int32_t *type, void *answer, size_t *bytes

/* clang-format off */
#define GENTL_REQUIRED(X) \
    X(GCInitLib, (void)) \
    X(GCCloseLib, (void)) \
    X(GCGetLastError, (int32_t *code, char *text, size_t *bytes)) \
    X(GCReadPort, (void *port, uint64_t address, void *data, size_t *bytes)) \
    X(GCWritePort, (void *port, uint64_t address, const void *data, size_t *bytes)) \
    X(GCRegisterEvent, (void *module, int32_t kind, void **event)) \
    X(GCUnregisterEvent, (void *module, int32_t kind)) \
    X(EventGetData, (void *event, void *data, size_t *bytes, uint64_t timeout_ms)) \
    X(TLOpen, (void **system)) \
    X(TLClose, (void *system)) \
    X(TLUpdateInterfaceList, (void *system, uint8_t *changed, uint64_t timeout_ms)) \
    X(TLGetNumInterfaces, (void *system, uint32_t *count)) \
    X(TLGetInterfaceID, (void *system, uint32_t index, char *id, size_t *bytes)) \
    X(TLOpenInterface, (void *system, const char *id, void **card)) \
    X(IFClose, (void *card)) \
    X(IFUpdateDeviceList, (void *card, uint8_t *changed, uint64_t timeout_ms)) \
    X(IFGetNumDevices, (void *card, uint32_t *count)) \
    X(IFGetDeviceID, (void *card, uint32_t index, char *id, size_t *bytes)) \
    X(IFGetDeviceInfo, (void *card, const char *id, GENTL_QUERY)) \
    X(IFOpenDevice, (void *card, const char *id, int32_t access, void **device)) \
    X(DevClose, (void *device)) \
    X(DevGetInfo, (void *device, GENTL_QUERY)) \
    X(DevGetPort, (void *device, void **port)) \
    X(DevGetDataStreamID, (void *device, uint32_t index, char *id, size_t *bytes)) \
    X(DevOpenDataStream, (void *device, const char *id, void **stream)) \
    X(DSClose, (void *stream)) \
    X(DSGetInfo, (void *stream, GENTL_QUERY)) \
    X(DSAnnounceBuffer, (void *stream, void *memory, size_t bytes, void *user, void **buffer)) \
    X(DSRevokeBuffer, (void *stream, void *buffer, void **memory, void **user)) \
    X(DSQueueBuffer, (void *stream, void *buffer)) \
    X(DSFlushQueue, (void *stream, int32_t operation)) \
    X(DSStartAcquisition, (void *stream, int32_t flags, uint64_t frames)) \
    X(DSStopAcquisition, (void *stream, int32_t flags)) \
    X(DSGetBufferInfo, (void *stream, void *buffer, GENTL_QUERY))

/* These came after GenTL 1.0, or in the case of GCGetPortURL are on their way out. */
#define GENTL_OPTIONAL(X) \
    X(GCGetPortURL, (void *port, char *url, size_t *bytes)) \
    X(GCGetPortURLInfo, (void *port, uint32_t index, GENTL_QUERY)) \
    X(DSGetNumBufferParts, (void *stream, void *buffer, uint32_t *count)) \
    X(DSGetBufferPartInfo, (void *stream, void *buffer, uint32_t index, GENTL_QUERY))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define GENTL_POINTER(name, parameters) int32_t (*name) parameters;
struct gentl_api {
    GENTL_REQUIRED(GENTL_POINTER)
    GENTL_OPTIONAL(GENTL_POINTER)
};
/* clang-format on */

#endif
