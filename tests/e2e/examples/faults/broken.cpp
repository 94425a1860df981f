// It does not compile, on purpose.
extern "C" void broken(float* x, float* y, int rows, int cols) { y[0] = undeclared; }
