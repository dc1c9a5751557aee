/* gpuferry: move data to, from and between GPUs at the speed of the link.
 *
 * This header includes all but vulkan.h. It needs no CUDA header, and compiles as C99 and C++.
 * Every function may be called from any thread, except that a handle must not be closed while
 * another thread uses it. As with CUDA's own calls, none may be made from a stream's host function.
 */
#ifndef GPUFERRY_H
#define GPUFERRY_H

#include "gpuferry/capture.h"
#include "gpuferry/control.h"
#include "gpuferry/copy.h"
#include "gpuferry/engine.h"
#include "gpuferry/feed.h"
#include "gpuferry/file.h"
#include "gpuferry/frame.h"
#include "gpuferry/memory.h"
#include "gpuferry/pin.h"
#include "gpuferry/rdma.h"
#include "gpuferry/record.h"
#include "gpuferry/route.h"
#include "gpuferry/send.h"
#include "gpuferry/serve.h"
#include "gpuferry/status.h"
#include "gpuferry/tensor.h"

#endif
