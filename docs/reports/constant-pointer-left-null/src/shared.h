template <class T> __device__ T answer = 42;
