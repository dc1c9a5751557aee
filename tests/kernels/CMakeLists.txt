gpuferry_add_test(tensor_kernel SOURCES tensor.c)
