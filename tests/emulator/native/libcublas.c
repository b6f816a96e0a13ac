// Stands in for cuBLAS: each function, with the prototype in cublas_api.h, calls a Python model.
#define FORWARD(result, name, parameters, arguments) \
  result (*model_##name) parameters;                 \
  result name parameters { return model_##name arguments; }

FORWARD(int, cublasCreate_v2, (void **handle), (handle))
FORWARD(int, cublasSetStream_v2, (void *handle, void *stream), (handle, stream))
FORWARD(int, cublasSetMathMode, (void *handle, int mode), (handle, mode))
FORWARD(int, cublasSetAtomicsMode, (void *handle, int mode), (handle, mode))
FORWARD(const char *, cublasGetStatusString, (int status), (status))
FORWARD(int, cublasGemmStridedBatchedEx,
        (void *handle, int transa, int transb, int m, int n, int k, const void *alpha,
         const void *a, int a_type, int lda, long long stride_a,
         const void *b, int b_type, int ldb, long long stride_b, const void *beta,
         void *c, int c_type, int ldc, long long stride_c, int batch, int compute_type, int algo),
        (handle, transa, transb, m, n, k, alpha, a, a_type, lda, stride_a, b, b_type, ldb, stride_b,
         beta, c, c_type, ldc, stride_c, batch, compute_type, algo))
