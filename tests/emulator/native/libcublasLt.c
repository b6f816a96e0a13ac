// cuda.pathfinder loads this before cuBLAS, which depends on it. Nothing calls it.
int cublasLtGetVersion(void) { return 130000; }
