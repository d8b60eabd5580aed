int __cudaRegisterLinkedBinary_1_4_k_cu(void); int f(void) { return __cudaRegisterLinkedBinary_1_4_k_cu(); }
