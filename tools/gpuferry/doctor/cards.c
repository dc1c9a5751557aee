/* Recognises the devices that people connect to GPUs, by their PCI ids. */
#include "facts.h"

#include "base/number.h"

#define BASE_CLASS_NETWORK 0x02
#define BASE_CLASS_DISPLAY 0x03
#define CLASS_FABRIC 0x0207 /* InfiniBand */
#define CLASS_SERIAL_INFINIBAND 0x0c06
#define CLASS_VIDEO 0x0400

static const struct {
    unsigned vendor;
    enum card_kind kind;
} vendors[] = {
    {0x102b, CARD_GRABBER}, /* Matrox */
    {0x112f, CARD_GRABBER}, /* Dalsa */
    {0x118d, CARD_GRABBER}, /* BitFlow */
    {0x11ec, CARD_GRABBER}, /* Coreco, now Teledyne DALSA */
    {0x123d, CARD_GRABBER}, /* EDT */
    {0x165a, CARD_GRABBER}, /* EPIX */
    {0x1805, CARD_GRABBER}, /* Euresys */
    {0x1ae8, CARD_GRABBER}, /* Basler, once Silicon Software */
    {0x1b66, CARD_GRABBER}, /* DELTACAST */
    {0x1cd7, CARD_GRABBER}, /* Magewell */
    {0xbdbd, CARD_GRABBER}, /* Blackmagic */
    {0xdada, CARD_GRABBER}, /* Datapath */
    {0xf1d0, CARD_GRABBER}, /* AJA */
    {0x10ee, CARD_FPGA},    /* Xilinx */
    {0x1172, CARD_FPGA},    /* Altera */
    {0x1204, CARD_FPGA},    /* Lattice */
    {0x12ba, CARD_FPGA},    /* BittWare */
    {0x165c, CARD_FPGA},    /* Gidel */
    {0x198a, CARD_FPGA},    /* Nallatech */
    {0x15b3, CARD_ADAPTER}, /* Mellanox */
    {0x434e, CARD_ADAPTER}, /* Cornelis */
};

/* Amazon's Elastic Fabric Adapters, beside which its plain ones have no RDMA. */
static bool is_efa(const struct device *device)
{
    return device->vendor == 0x1d0f && (device->product & ~0xfU) == 0xefa0;
}

enum card_kind device_card_kind(const struct device *device)
{
    unsigned kind = device->class_code >> 8;
    bool is_network = kind >> 8 == BASE_CLASS_NETWORK;
    if (device_is_datadev(device))
        return CARD_DATADEV;
    /* Most servers have a Matrox chip for their console. */
    if (!device->identified || device_is_bridge(device) || kind >> 8 == BASE_CLASS_DISPLAY)
        return CARD_OTHER;
    if (kind == CLASS_FABRIC || kind == CLASS_SERIAL_INFINIBAND || is_efa(device))
        return CARD_ADAPTER;
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].vendor == device->vendor && is_network == (vendors[i].kind == CARD_ADAPTER))
            return vendors[i].kind;
    return kind == CLASS_VIDEO ? CARD_GRABBER : CARD_OTHER;
}

const char *card_kind_name(enum card_kind kind)
{
    static const char *const names[] = {"card", "card", "frame grabber", "FPGA card",
                                        "RDMA adapter"};
    return names[kind];
}
