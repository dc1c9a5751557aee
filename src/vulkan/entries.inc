/* The Vulkan commands that the library calls. Define the four macros, then include this. */
OF_INSTANCE(vkGetDeviceProcAddr)
OF_INSTANCE(vkEnumerateDeviceExtensionProperties)
OF_INSTANCE(vkGetPhysicalDeviceFeatures2)
OF_INSTANCE(vkGetPhysicalDeviceMemoryProperties)
OF_INSTANCE(vkGetPhysicalDeviceProperties)
OF_INSTANCE(vkGetPhysicalDeviceProperties2)
OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties)
OF_INSTANCE(vkGetPhysicalDeviceExternalBufferProperties)

OF_DEVICE(vkAllocateCommandBuffers)
OF_DEVICE(vkAllocateMemory)
OF_DEVICE(vkBeginCommandBuffer)
OF_DEVICE(vkBindBufferMemory)
OF_DEVICE(vkCmdCopyBuffer)
OF_DEVICE(vkCmdFillBuffer)
OF_DEVICE(vkCmdPipelineBarrier)
OF_DEVICE(vkCreateBuffer)
OF_DEVICE(vkCreateCommandPool)
OF_DEVICE(vkCreateSemaphore)
OF_DEVICE(vkDestroyBuffer)
OF_DEVICE(vkDestroyCommandPool)
OF_DEVICE(vkDestroySemaphore)
OF_DEVICE(vkEndCommandBuffer)
OF_DEVICE(vkFreeMemory)
OF_DEVICE(vkGetBufferMemoryRequirements)
OF_DEVICE(vkMapMemory)
OF_DEVICE(vkQueueSubmit)

/* From VK_KHR_timeline_semaphore, or Vulkan 1.2. */
OF_TIMELINE(vkGetSemaphoreCounterValue)
OF_TIMELINE(vkWaitSemaphores)

/* NULL unless its extension is enabled. */
OF_EXTENSION(vkGetMemoryHostPointerPropertiesEXT)

#undef OF_INSTANCE
#undef OF_DEVICE
#undef OF_TIMELINE
#undef OF_EXTENSION
