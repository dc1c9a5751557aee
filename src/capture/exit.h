/* Halts captures when the process exits, if their slots are in a driver's memory. NVIDIA's Vulkan
 * driver unmaps that during the exit, while a source's thread would still be writing there. */
#ifndef CAPTURE_EXIT_H
#define CAPTURE_EXIT_H

#include "capture/capture.h"

void exit_watch(gfy_capture *capture);
/* Waits if the exit is halting the capture just now. */
void exit_forget(gfy_capture *capture);

#endif
